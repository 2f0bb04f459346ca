#include "format/wire/codec.h"

enum {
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
    frame_put(writer, header->lead_bits - 1u, 2);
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
    header->is_version_1 = kind == FRAME_RECORDS_1;
    header->begins_epoch = !header->is_version_1 && frame_get(reader, 1);
    header->wish = header->is_version_1 ? RECEIPT_NEVER : (enum receipt_wish)frame_get(reader, 2);
    header->lead_bits = (uint8_t)(header->is_version_1 ? 1 : 1 + frame_get(reader, 2));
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

/* A number below `count`. Unless that is a power of two, the spare codes shorten the lowest. */
static void put_choice(struct frame_writer *writer, uint32_t choice, uint32_t count)
{
    const unsigned bits = codec_id_bits(count);
    const uint32_t spare = (1u << bits) - count, code = choice + spare;

    if (choice < spare)
        frame_put(writer, choice, bits - 1);
    else if (bits)
        frame_put(writer, code >> 1 | (code & 1) << (bits - 1), bits);
}

static uint32_t get_choice(struct frame_reader *reader, uint32_t count)
{
    const unsigned bits = codec_id_bits(count);
    const uint32_t spare = (1u << bits) - count;

    if (!bits)
        return 0;

    const uint32_t start = (uint32_t)frame_get(reader, bits - 1);

    return start < spare ? start : (start << 1 | (uint32_t)frame_get(reader, 1)) - spare;
}

void codec_put_id(struct frame_writer *writer, const struct codec_header *header, uint32_t id)
{
    put_choice(writer, header->next_id - 1 - id, header->next_id);
}

uint32_t codec_get_id(struct frame_reader *reader, const struct codec_header *header)
{
    if (header->is_version_1)
        return (uint32_t)frame_get(reader, codec_id_bits(header->next_id));
    return header->next_id - 1 - get_choice(reader, header->next_id);
}

void codec_put_item(struct frame_writer *writer, const struct codec_header *header,
                    enum codec_item item, uint32_t id)
{
    const uint32_t leads = (1u << header->lead_bits) - 1, newest = header->next_id - 1;
    const unsigned ones = header->lead_bits + item - ITEM_SIBLING;

    if (item == ITEM_KNOWN_STACK) {
        frame_put(writer, (newest - id) % leads, header->lead_bits);
        put_choice(writer, (newest - id) / leads, newest / leads + 1);
    } else {
        frame_put(writer, (1u << ones) - 1, ones + (item != ITEM_END));
    }
}

enum codec_item codec_get_item(struct frame_reader *reader, const struct codec_header *header,
                               uint32_t *id)
{
    static const uint8_t version_1[] = {ITEM_NEW_STACK, ITEM_CONTEXT, ITEM_TIME,
                                        ITEM_RECORD,    ITEM_IMAGE,   ITEM_END};
    const uint32_t leads = (1u << header->lead_bits) - 1, newest = header->next_id - 1;
    const uint32_t lead = (uint32_t)frame_get(reader, header->lead_bits);
    const unsigned most = header->is_version_1 ? sizeof version_1 - 1 : ITEM_END - ITEM_SIBLING;
    unsigned ones = 0;

    if (lead < leads) {
        *id = header->is_version_1 ? codec_get_id(reader, header)
                                   : newest - lead - leads * get_choice(reader, newest / leads + 1);
        return ITEM_KNOWN_STACK;
    }
    while (ones < most && frame_get(reader, 1))
        ones++;
    return header->is_version_1 ? version_1[ones] : ITEM_SIBLING + ones;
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
