/* A feed of bytes: a serial device, a socket, a pipe or a capture. */
#include <errno.h>
#include <poll.h>
#include <sys/random.h>
#include <unistd.h>

#include "host/feed/endpoint.h"
#include "host/feed/line.h"
#include "host/util/memory.h"

enum {
    DEFAULT_BAUD = 115200,
    REQUEST_TRIES = 4,
    /* An idle agent reads its 16-byte FIFO every 10 ms. */
    REQUEST_BURST = 14,
    REQUEST_PAUSE_MS = 12,
};

static const double REPLY_SECONDS = 0.75, DIAGNOSIS_SECONDS = 3;

struct stream_feed {
    struct feed feed;
    int from_target, to_target; /* the first is -1 while a device is unplugged */
    uint64_t baud;
    bool is_device, ended, diagnosed;
    double opened_at;
    struct line *line;
    struct output wire;
};

static void end_stream(struct stream_feed *stream)
{
    stream->ended = true;
    line_add(stream->line, (const uint8_t *)"", 0);
}

static void wait_for_device(struct stream_feed *stream, int timeout_ms)
{
    bool two_way;

    stream->from_target = stream->to_target =
        endpoint_open(stream->feed.name, stream->baud, &two_way);
    if (stream->from_target < 0) {
        poll(NULL, 0, timeout_ms);
        return;
    }
    stream->feed.status.trouble = NULL;
    diag_note("%s: is back", stream->feed.name);
}

/* Returns whether any bytes came. */
static bool receive(struct stream_feed *stream, int timeout_ms)
{
    uint8_t bytes[64 * 1024];

    if (stream->from_target < 0) {
        wait_for_device(stream, timeout_ms);
        return false;
    }
    if (poll(&(struct pollfd){.fd = stream->from_target, .events = POLLIN}, 1, timeout_ms) <= 0)
        return false;

    ssize_t count = read(stream->from_target, bytes, sizeof(bytes));

    if (count > 0) {
        stream->feed.status.bytes_received += (uint64_t)count;
        if (stream->wire.file) {
            output_bytes(&stream->wire, bytes, (size_t)count);
            output_flush(&stream->wire);
        }
        line_add(stream->line, bytes, (size_t)count);
    } else if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
        return false;
    } else if (stream->is_device) {
        endpoint_close(stream->from_target);
        stream->from_target = stream->to_target = -1;
        stream->feed.status.trouble = "unplugged";
        diag_note("%s: is gone; waiting for it to come back", stream->feed.name);
    } else {
        if (count < 0 && errno != ECONNRESET)
            diag_fail(EX_IOERR, "%s: cannot read: %m", stream->feed.name);
        end_stream(stream);
    }
    return count > 0;
}

static void diagnose(struct stream_feed *stream)
{
    const char *cause = line_diagnosis(stream->line);

    if (cause && !stream->diagnosed)
        diag_note("%s: %s", stream->feed.name, cause);
    stream->diagnosed |= cause != NULL;
}

/*
 * A receipt that cannot be written only costs a new table. An emulated line with no rate gets none:
 * its bytes are free, and the host's timing would make each run differ.
 */
static void send_receipt(struct stream_feed *stream)
{
    uint8_t receipt[RECEIPT_BYTES];

    if (stream->baud && decoder_take_receipt(&stream->line->decoder, receipt) &&
        poll(&(struct pollfd){.fd = stream->to_target, .events = POLLOUT}, 1, 0) > 0)
        (void)!write(stream->to_target, receipt, sizeof(receipt));
}

static enum feed_state next(struct feed *feed, int timeout_ms, const struct pmclog_header **record)
{
    struct stream_feed *stream = (struct stream_feed *)feed;

    if ((*record = line_next(stream->line)))
        return FEED_RECORD;
    if (stream->ended)
        return FEED_END;
    receive(stream, timeout_ms);
    send_receipt(stream);
    if (stream->opened_at != 0 && monotonic_seconds() > stream->opened_at + DIAGNOSIS_SECONDS)
        diagnose(stream);
    return (*record = line_next(stream->line)) ? FEED_RECORD : FEED_IDLE;
}

static void listen_for(struct stream_feed *stream, double seconds, uint32_t sequence)
{
    double deadline = monotonic_seconds() + seconds;

    const struct feed *feed = &stream->feed;

    while (!stream->ended && monotonic_seconds() < deadline &&
           !(feed->target_is_gone && feed->target_is_gone(feed->context)) &&
           !(stream->line->has_reply && stream->line->reply_sequence == sequence))
        receive(stream, REQUEST_PAUSE_MS / 2);
}

static bool request(struct feed *feed, const char *text, struct control_reply *reply)
{
    struct stream_feed *stream = (struct stream_feed *)feed;
    const struct line *line = stream->line;
    uint8_t frame[FRAME_CONTROL_BYTES];
    uint32_t sequence = (uint32_t)getpid();

    if (getrandom(&sequence, sizeof(sequence), 0) < 0)
        diag_fail(EX_OSERR, "cannot get a random number: %m");

    uint32_t length =
        frame_write_message(frame, FRAME_REQUEST, sequence, text, (uint32_t)strlen(text));

    for (int attempt = 0; attempt < REQUEST_TRIES && !stream->ended; attempt++) {
        for (uint32_t at = 0; at < length && write(stream->to_target, frame + at,
                                                   MIN(length - at, (uint32_t)REQUEST_BURST)) > 0;
             at += REQUEST_BURST)
            listen_for(stream, REQUEST_PAUSE_MS / 1e3 * (attempt + 1), sequence);
        listen_for(stream, REPLY_SECONDS, sequence);
        if (line->has_reply && line->reply_sequence == sequence) {
            *reply = line->reply;
            return true;
        }
    }
    if (stream->opened_at != 0)
        diagnose(stream);
    return false;
}

static void drain(struct feed *feed)
{
    struct stream_feed *stream = (struct stream_feed *)feed;

    for (int reads = 0; reads < 32 && !stream->ended && receive(stream, 0);)
        reads++;
    if (!stream->ended)
        end_stream(stream);
}

static int close_stream(struct feed *feed)
{
    struct stream_feed *stream = (struct stream_feed *)feed;
    int status = stream->opened_at != 0 && line_diagnosis(stream->line) ? EX_DATAERR : 0;

    console_flush(&stream->line->console);
    if (status && !stream->line->bytes && !feed->can_request)
        diag_note("%s: is empty", feed->name);
    else if (status)
        diagnose(stream);
    if (stream->to_target != stream->from_target)
        endpoint_close(stream->to_target);
    endpoint_close(stream->from_target);
    output_close(&stream->wire);
    line_free(stream->line);
    free(stream);
    return status;
}

struct feed *stream_feed_adopt(int from_target, int to_target, const char *name,
                               const struct feed_options *options)
{
    static const struct feed_operations operations = {next, request, NULL, drain, close_stream};
    struct stream_feed *stream = xcalloc(1, sizeof(*stream));

    stream->feed =
        (struct feed){.operations = &operations, .name = name, .can_request = to_target >= 0};
    stream->from_target = from_target;
    stream->to_target = to_target;
    stream->baud = options->baud;
    stream->line = line_new(options);
    ledger_add_input(options->files, name);
    if (options->save_wire)
        output_open_recording(&stream->wire, options->save_wire, options->files, options->error);
    return &stream->feed;
}

struct feed *stream_feed_open(const char *name, const struct feed_options *options)
{
    uint64_t baud = options->baud ? options->baud : DEFAULT_BAUD;
    bool two_way;
    int descriptor = endpoint_open(name, baud, &two_way);

    if (descriptor < 0)
        endpoint_fail(name);

    struct stream_feed *stream = (struct stream_feed *)stream_feed_adopt(
        descriptor, two_way ? descriptor : -1, name, options);

    stream->baud = baud;
    stream->is_device = two_way && isatty(descriptor);
    stream->opened_at = monotonic_seconds();
    stream->feed.status.bytes_per_second_limit = stream->is_device || options->baud ? baud / 10 : 0;
    return &stream->feed;
}
