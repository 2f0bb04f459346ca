#include "tests/unit/agent/rig/fake_host.h"

#include <string.h>

#include "agent/baremetal/port.h"

struct fake_host host;

static const struct agent *const agent = &library.machine.agent;

static struct host_account *account_of(uint32_t cpu, uint32_t pmcid)
{
    EXPECT(cpu < agent->setup.cpu_count && pmcid - event_pmcid(0) < host.event_count);
    return &host.accounts[cpu][pmcid - event_pmcid(0)];
}

static bool *code_at(uint64_t address)
{
    EXPECT(address - (uintptr_t)fake_code < sizeof fake_code);
    return &host.has_code[(address - (uintptr_t)fake_code) / FAKE_CODE_BYTES];
}

static void take_sample(const struct pmclog_callchain *sample)
{
    struct host_account *account =
        account_of(sample->cpuflags >> PMCLOG_SAMPLE_CPU_SHIFT, sample->pmcid);
    const uint32_t count = (uint32_t)pmclog_frame_count(sample);
    const bool is_cut = sample->cpuflags & PMCLOG_SAMPLE_CUT;

    EXPECT(!account->has_totals && !(sample->cpuflags & (UNWIND_RAN_OUT | UNWIND_SAW_NEW_CODE)));
    for (uint32_t i = 1; i < count; i++)
        EXPECT(sample->frames[i] == i + 1);
    EXPECT(count == FAKE_FRAMES || is_cut || (sample->cpuflags & PMCLOG_SAMPLE_USER) ||
           count == host.asked_depth);
    host.unnamed += !*code_at(sample->frames[0]);
    host.cut += is_cut;
    host.in_user_mode += !!(sample->cpuflags & PMCLOG_SAMPLE_USER);
    host.most_frames = count > host.most_frames ? count : host.most_frames;
    host.last_tid = sample->tid;
    account->samples++;
    account->weight += account->period;
}

static void take_totals(const struct extension_totals *totals)
{
    struct host_account *account = account_of(totals->cpu, totals->pmcid);

    account->has_totals = true;
    EXPECT(host.is_repeated || (account->samples == totals->taken - totals->dropped &&
                                account->dropped == totals->dropped));
}

static void take_extension(const struct extension_header *extension)
{
    const void *payload = extension + 1;
    const struct extension_event *event = payload;
    const struct extension_period *period = payload;
    const struct extension_counts *counts = payload;

    host.extensions[extension->kind]++;
    if (extension->kind == EXTENSION_WRITER) {
        host.is_repeated = ((const struct extension_writer *)payload)->flags & WRITER_REPEATED;
    } else if (extension->kind == EXTENSION_EVENT) {
        host.event_count++;
        for (uint32_t cpu = 0; cpu < agent->setup.cpu_count; cpu++)
            account_of(cpu, event->pmcid)->period = event->period;
    } else if (extension->kind == EXTENSION_PERIOD) {
        account_of(period->cpu, period->pmcid)->period = period->period;
        host.period_reasons[period->reason]++;
    } else if (extension->kind == EXTENSION_IMAGE) {
        *code_at(((const struct image_record *)payload)->base) = true;
    } else if (extension->kind == EXTENSION_COUNTS && counts->final) {
        account_of(counts->cpu, counts->pmcid)->final_count = counts->value;
    } else if (extension->kind == EXTENSION_THREAD_COUNT) {
        host.thread_counts += ((const struct extension_thread_count *)payload)->value;
    } else if (extension->kind == EXTENSION_TOTALS) {
        take_totals(payload);
    } else if (extension->kind == EXTENSION_MESSAGE) {
        span_copy(host.last_message.text, sizeof host.last_message.text,
                  span_of(((const struct extension_message *)payload)->text));
    }
    extension_read_exit(&extension->header, &host.exit);
}

static void take_close(void)
{
    EXPECT(host.exit.reason);
    for (uint32_t cpu = 0; cpu < agent->setup.cpu_count; cpu++)
        EXPECT(!host.accounts[cpu][0].samples || host.accounts[cpu][0].has_totals);
    host.is_open = false;
    host.closed_logs++;
}

static void take(const struct pmclog_header *record)
{
    const struct pmclog_drop *drop = (const void *)record;

    EXPECT(pmclog_header_is_sound(record) && (host.is_open || record->type == PMCLOG_INITIALIZE));
    host.records[record->type]++;
    if (record->type == PMCLOG_INITIALIZE) {
        memset(&host, 0, offsetof(struct fake_host, closed_logs));
        host.is_open = true;
    } else if (record->type == PMCLOG_CALLCHAIN) {
        take_sample((const void *)record);
    } else if (record->type == PMCLOG_DROP) {
        account_of(drop->cpu, drop->pmcid)->dropped += drop->count;
    } else if (record->type == PMCLOG_MAP_OUT) {
        *code_at(((const struct pmclog_map_out *)record)->start) = false;
    } else if (record->type == PMCLOG_CLOSE) {
        take_close();
    } else if (extension_of(record)) {
        take_extension(extension_of(record));
    }
}

static bool shares_buffer(void)
{
    return agent->setup.link.ops->wants_repeat;
}

static bool uses_frames(void)
{
    return agent->setup.link.ops->send && !agent->setup.link.raw;
}

void host_rejoin(void)
{
    EXPECT(shared_reader_open(&host.reader, agent->buffer.header,
                              shared_buffer_size(&agent->buffer.geometry)) == SHARED_OK);
}

/* Only the replies: the codec has tests of its own. */
static void read_frames(void)
{
    static uint8_t bytes[FRAME_MAX_BYTES];
    struct frame_reader reader;

    host.receiver.bytes = bytes;
    host.receiver.capacity = sizeof bytes;
    while (host.wire_offset < fake.sent) {
        const enum frame_event event =
            frame_receive(&host.receiver, fake_wire[host.wire_offset++], &reader);
        uint32_t size = sizeof host.reply;

        EXPECT(event == FRAME_NOTHING || event == FRAME_WHOLE);
        if (event == FRAME_WHOLE && frame_get(&reader, FRAME_KIND_BITS) == FRAME_REPLY)
            EXPECT(frame_read_message(&reader, &host.replied, &host.reply, &size));
    }
}

static void read_buffer(void)
{
    uint64_t record[PMCLOG_MAX_RECORD / 8];
    enum shared_status status;

    if (!host.reader.buffer)
        host_rejoin();
    while ((status = shared_reader_next(&host.reader, (void *)record)) == SHARED_OK)
        take((const void *)record);
    EXPECT(status == SHARED_EMPTY);
}

static void read_plain_bytes(void)
{
    while (host.wire_offset + sizeof(struct pmclog_header) <= fake.sent) {
        const struct pmclog_header *record = (const void *)(fake_wire + host.wire_offset);

        if (host.wire_offset + record->length > fake.sent)
            return;
        host.wire_offset += record->length;
        take(record);
    }
}

void host_read(void)
{
    (shares_buffer() ? read_buffer : uses_frames() ? read_frames : read_plain_bytes)();
}

void host_send(const char *request, bool again)
{
    static uint8_t frame[FRAME_CONTROL_BYTES];
    struct shared_mailbox *mailbox = &agent->buffer.header->request;

    host.sequence += !again;
    host.replied = 0;
    if (shares_buffer()) {
        mailbox->length = (uint32_t)strlen(request);
        memcpy(mailbox->bytes, request, mailbox->length);
        mailbox->sequence = host.sequence;
    } else {
        fake.incoming_size = frame_write_message(frame, FRAME_REQUEST, host.sequence, request,
                                                 (uint32_t)strlen(request));
        fake.incoming = frame;
    }
}

bool host_has_reply(void)
{
    const struct shared_mailbox *mailbox = &agent->buffer.header->reply;

    if (shares_buffer()) {
        host.replied = mailbox->sequence;
        memcpy(&host.reply, mailbox->bytes, sizeof host.reply);
    }
    return host.replied == host.sequence;
}
