#include "host/feed/line.h"

#include "host/util/memory.h"

#define INITIALIZE_START 0xEE030070u /* the first four bytes of a log */
#define GZIP_START       0x08088B1Fu /* and of a gzip file that holds its name */
#define GZIP_NAME_FLAG   0x08000000u

/* A crashed target's agent may go on, and later take the end of its session for a good one. */
static void keep_record(void *context, const struct pmclog_header *record)
{
    struct line *line = context;

    if (record->type == PMCLOG_INITIALIZE) {
        line->run_is_open = true;
        line->last_tsc = 0;
        line->dump = (struct exception_dump){0};
    }
    if (line->dump.crash.reason && extension_payload(record, EXTENSION_EXIT, 0))
        return;
    line->run_is_open &= record->type != PMCLOG_CLOSE;
    line->last_tsc = MAX(line->last_tsc, record->tsc);
    line->has_measured |=
        record->type == PMCLOG_CALLCHAIN || extension_payload(record, EXTENSION_COUNTS, 0);
    output_bytes(&line->records, record, record->length);
    line->record_count++;
}

static void on_console_line(void *context, const char *text, size_t size)
{
    struct line *line = context;
    const struct extension_exit *crash = &line->dump.crash;

    (void)size;
    if (line->run_is_open && exception_dump_add(&line->dump, text))
        extension_write(output_claim(&line->records, extension_length(sizeof(*crash))),
                        EXTENSION_EXIT, crash, sizeof(*crash), line->last_tsc);
    console_print(line->sink, line->sink_context, text);
}

struct line *line_new(const struct feed_options *options)
{
    struct line *line = xcalloc(1, sizeof(*line));

    line->console = (struct console){.sink = on_console_line, .context = line};
    line->sink = options->console;
    line->sink_context = options->console_context;
    line->receiver = (struct frame_receiver){.bytes = line->frame, .capacity = sizeof(line->frame)};
    decoder_init(&line->decoder, keep_record, line);
    return line;
}

void line_free(struct line *line)
{
    console_flush(&line->console);
    output_close(&line->records);
    log_splitter_free(line->splitter);
    free(line);
}

static void check_newlines(struct line *line, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size && line->bytes < 1 << 20; i++) {
        line->saw_return_newline |= bytes[i] == '\n';
        line->saw_bare_newline |= bytes[i] == '\n' && line->last_bytes >> 24 != '\r';
        line->last_bytes = (uint32_t)bytes[i] << 24;
    }
}

/* Returns how many bytes it took. Those after a close record may be text, frames or a new log. */
static size_t add_plain(struct line *line, const uint8_t *bytes, size_t size)
{
    const struct pmclog_header *record;
    size_t room;
    void *space = log_splitter_space(line->splitter, &room);
    size_t taken = MIN(room, size);

    memcpy(space, bytes, taken);
    log_splitter_add(line->splitter, taken);
    check_newlines(line, bytes, taken);
    do {
        if ((record = log_splitter_next(line->splitter)))
            keep_record(line, record);
    } while (record && record->type != PMCLOG_CLOSE);
    line->plain_is_damaged |= log_splitter_damage(line->splitter)->places > 0;
    if (record) {
        taken -= MIN(taken, log_splitter_unread(line->splitter));
        log_splitter_free(line->splitter);
        line->splitter = NULL;
        line->last_bytes = 0;
    }
    return taken;
}

static void add_frame(struct line *line, struct frame_reader *reader)
{
    enum frame_kind kind = (enum frame_kind)frame_get(reader, FRAME_KIND_BITS);
    uint32_t size = sizeof(line->reply);

    line->whole_frames++;
    if ((kind == FRAME_RECORDS || kind == FRAME_RECORDS_1) &&
        !decoder_add_frame(&line->decoder, kind, reader))
        line->damaged_frames++;
    if (kind == FRAME_REPLY) {
        line->reply = (struct control_reply){0};
        line->has_reply = frame_read_message(reader, &line->reply_sequence, &line->reply, &size);
    }
}

/* Top-bit bytes outside a frame are mostly the rest of one whose start was missed. */
static void add_text(struct line *line, uint8_t byte)
{
    line->odd_bytes += byte > '~' || (byte < ' ' && !strchr("\r\n\t\b\x1b", byte ? byte : 1));
    line->saw_top_bit |= byte >= 0x80;
    if (byte < 0x80)
        console_add(&line->console, byte);
}

/* Returns how many bytes it took, which is all unless a plain log starts among them. */
static size_t add_mixed(struct line *line, const uint8_t *bytes, size_t size)
{
    struct frame_reader reader;
    size_t at = 0;

    while (at < size && !line->splitter) {
        uint8_t byte = bytes[at++];
        enum frame_event event = frame_receive(&line->receiver, byte, &reader);

        line->last_bytes = line->last_bytes >> 8 | (uint32_t)byte << 24;
        line->saw_gzip |= (line->last_bytes | GZIP_NAME_FLAG) == GZIP_START;
        if (line->last_bytes == INITIALIZE_START) {
            line->console.length -= line->console.length > 0; /* its first byte is a letter */
            line->splitter = log_splitter_new();
            add_plain(line, (const uint8_t *)&(uint32_t){INITIALIZE_START}, sizeof(uint32_t));
        } else if (event == FRAME_WHOLE) {
            add_frame(line, &reader);
        } else if (event == FRAME_TEXT) {
            add_text(line, byte);
        }
        line->damaged_frames += event == FRAME_DAMAGED;
    }
    return at;
}

void line_add(struct line *line, const uint8_t *bytes, size_t size)
{
    if (line->records_taken == line->records.used)
        line->records_taken = line->records.used = 0;
    if (!line->bytes && size >= sizeof(struct pmclog_header) &&
        pmclog_header_is_sound((const void *)bytes))
        line->splitter = log_splitter_new();
    line->bytes += size;
    if (!size && line->splitter)
        add_plain(line, bytes, 0);
    for (size_t at = 0; at < size;)
        at += (line->splitter ? add_plain : add_mixed)(line, bytes + at, size - at);
}

const struct pmclog_header *line_next(struct line *line)
{
    if (line->records_taken == line->records.used)
        return NULL;

    const struct pmclog_header *record = (const void *)(line->records.buffer + line->records_taken);

    line->records_taken += record->length;
    return record;
}

const char *line_diagnosis(const struct line *line)
{
    if (line->plain_is_damaged)
        return line->saw_return_newline && !line->saw_bare_newline
                   ? "the line turns LF into CR LF, which damages plain pmclog; make it raw, or "
                     "drop --raw"
                   : "the plain log is damaged; without --raw the line is checked, and mends "
                     "itself";
    if (line->saw_gzip)
        return "has gzip'ed data after plain data, which was left out; join such files with "
               "zcat -f";
    if (line->record_count || line->has_reply)
        return NULL;
    if (!line->bytes)
        return "the target is silent; check the cable and the port, and that the agent runs with "
               "--serial";
    if (line->whole_frames)
        return "frames arrive, but not yet the start of an epoch";
    if (line->damaged_frames > 2 && !line->saw_top_bit)
        return "frames arrive damaged; the line must carry 8 data bits with no parity";
    if (line->odd_bytes > line->bytes / 8)
        return "only noise arrives; the baud rate is probably wrong (see --baud)";
    return "only console text arrives; the agent is not running, or uses another port";
}
