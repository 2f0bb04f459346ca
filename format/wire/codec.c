#include "format/wire/codec.h"

enum {
    TYPE_BITS = 5,
    LENGTH_BITS = 6,
    PMCID_CPU_SHIFT = 20,
};

void codec_put_header(struct frame_writer *writer, const struct codec_header *header)
{
    frame_put(writer, header->session, 24);
    frame_put_number(writer, header->frame, 9);
    frame_put_number(writer, header->epoch, 4);
    frame_put_number(writer, header->next_id, 10);
    frame_put_number(writer, header->samples, 15);
    frame_put_number(writer, header->time, 36);
    frame_put_number(writer, header->step, 18);
    frame_put(writer, header->begins_epoch, 1);
    frame_put(writer, header->wish, 2);
}

void codec_get_header(struct frame_reader *reader, enum frame_kind kind,
                      struct codec_header *header)
{
    header->session = (uint32_t)frame_get(reader, 24);
    header->frame = (uint32_t)frame_get_number(reader, 9);
    header->epoch = (uint32_t)frame_get_number(reader, 4);
    header->next_id = (uint32_t)frame_get_number(reader, 10);
    header->samples = frame_get_number(reader, 15);
    header->time = frame_get_number(reader, 36);
    header->step = frame_get_number(reader, 18);
    header->begins_epoch = kind == FRAME_RECORDS && frame_get(reader, 1);
    header->wish = kind == FRAME_RECORDS ? (enum receipt_wish)frame_get(reader, 2) : RECEIPT_NEVER;
}

void codec_write_receipt(uint8_t bytes[RECEIPT_BYTES], struct receipt receipt)
{
    struct frame_writer writer;

    frame_begin(&writer, bytes, FRAME_RECEIPT);
    frame_put(&writer, receipt.session, 24);
    frame_put(&writer, receipt.epoch, 8);
    frame_put(&writer, receipt.in_step, 1);
    frame_end(&writer);
}

bool codec_get_receipt(struct frame_reader *reader, struct receipt *receipt)
{
    receipt->session = (uint32_t)frame_get(reader, 24);
    receipt->epoch = (uint8_t)frame_get(reader, 8);
    receipt->in_step = frame_get(reader, 1);
    return !reader->overrun;
}

void codec_put_item(struct frame_writer *writer, enum codec_item item)
{
    frame_put(writer, (1u << item) - 1, item + (item != ITEM_END));
}

enum codec_item codec_get_item(struct frame_reader *reader)
{
    enum codec_item item = ITEM_KNOWN_STACK;

    while (item != ITEM_END && frame_get(reader, 1))
        item++;
    return item;
}

/* Most of a record's bytes are zero, and each of those costs one bit. */
void codec_put_record(struct frame_writer *writer, const struct pmclog_header *record,
                      uint64_t *time)
{
    const uint8_t *bytes = (const uint8_t *)record;

    frame_put(writer, record->type, TYPE_BITS);
    frame_put_number(writer, record->length - sizeof *record, LENGTH_BITS);
    frame_put_number(writer, zigzag(record->tsc - *time), 0);
    *time = record->tsc;
    for (size_t i = sizeof *record; i < record->length; i++)
        frame_put(writer, bytes[i] ? (unsigned)bytes[i] << 1 | 1 : 0, bytes[i] ? 9 : 1);
}

bool codec_get_record(struct frame_reader *reader, struct pmclog_header *record, uint64_t *time)
{
    const enum pmclog_type type = (enum pmclog_type)frame_get(reader, TYPE_BITS);
    const uint64_t length = frame_get_number(reader, LENGTH_BITS);
    uint8_t *bytes = (uint8_t *)record + sizeof *record;

    if (length > PMCLOG_MAX_RECORD - sizeof *record)
        return false;
    *time += unzigzag(frame_get_number(reader, 0));
    *record = pmclog_make_header(type, length + sizeof *record, *time);
    for (size_t i = 0; i < length; i++)
        bytes[i] = frame_get(reader, 1) ? (uint8_t)frame_get(reader, 8) : 0;
    return !reader->overrun && pmclog_header_is_sound(record);
}

/*
 * Our pmcids become 0, 2, 4... FreeBSD has one for each CPU, with the CPU in its top bits: without
 * those they are odd numbers that do not change with the CPU.
 */
static uint32_t counter_code(uint32_t pmcid, uint32_t cpu)
{
    const bool per_cpu = (pmcid >> 31) == 0;
    const uint32_t rest = pmcid ^ (per_cpu ? (cpu & 0x7FF) << PMCID_CPU_SHIFT : event_pmcid(0));

    return rest << 1 | per_cpu;
}

static uint32_t counter_pmcid(uint32_t code, uint32_t cpu)
{
    return code >> 1 ^ (code & 1 ? (cpu & 0x7FF) << PMCID_CPU_SHIFT : event_pmcid(0));
}

void codec_context_of(const struct pmclog_callchain *sample, uint32_t context[CONTEXT_FIELDS])
{
    context[CONTEXT_CPU] = sample->cpuflags >> PMCLOG_SAMPLE_CPU_SHIFT;
    context[CONTEXT_FLAGS] = __builtin_bswap16((uint16_t)sample->cpuflags);
    context[CONTEXT_COUNTER] = counter_code(sample->pmcid, context[CONTEXT_CPU]);
    context[CONTEXT_PID] = (uint32_t)sample->pid + 1;
    context[CONTEXT_TID] = sample->tid;
}

void codec_apply_context(struct pmclog_callchain *sample, const uint32_t context[CONTEXT_FIELDS])
{
    sample->cpuflags = context[CONTEXT_CPU] << PMCLOG_SAMPLE_CPU_SHIFT |
                       __builtin_bswap16((uint16_t)context[CONTEXT_FLAGS]);
    sample->pmcid = counter_pmcid(context[CONTEXT_COUNTER], context[CONTEXT_CPU]);
    sample->pid = (int32_t)(context[CONTEXT_PID] - 1);
    sample->tid = context[CONTEXT_TID];
}
