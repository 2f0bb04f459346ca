#include "host/feed/stream.h"

#include <errno.h>
#include <poll.h>
#include <sys/random.h>
#include <unistd.h>

#include "host/feed/endpoint.h"
#include "host/feed/line.h"
#include "host/log/unpacker.h"
#include "host/util/clock.h"
#include "host/util/diag.h"
#include "host/util/escape.h"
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
    struct endpoint from_target; /* closed while a device is unplugged */
    int to_target;
    uint64_t baud;
    bool is_device, input_ended, ended;
    struct unpacker *unpacker;
    struct line *line;
    struct output wire;

    double opened_at;      /* 0 for a stream that someone else opened, and answers for */
    const char *diagnosis; /* as last given */
};

/* It says how things are for now, so a live view shows it only until the next line. */
static void remark(const struct stream_feed *stream, const char *text)
{
    char *line = xasprintf("%s: %s", stream->feed.name, text);
    char *safe = escape_copy(line, ESCAPE_MESSAGE);

    if (stream->line->sink)
        console_print(stream->line->sink, stream->line->sink_context, safe);
    else
        diag_note("%s", line);
    free(safe);
    free(line);
}

static void end_stream(struct stream_feed *stream)
{
    stream->ended = true;
    line_add(stream->line, (const uint8_t *)"", 0);
}

static void wait_for_device(struct stream_feed *stream, int timeout_ms)
{
    struct error absence = {0};

    if (!endpoint_open(&stream->from_target, stream->feed.name, stream->baud, &absence)) {
        poll(NULL, 0, timeout_ms);
        return;
    }
    stream->to_target = stream->from_target.descriptor;
    stream->feed.status.trouble = NULL;
    remark(stream, "is back");
}

static void lose_device(struct stream_feed *stream)
{
    endpoint_close(&stream->from_target);
    stream->to_target = -1;
    stream->feed.status.trouble = "unplugged";
    remark(stream, "is gone; waiting for it to come back");
}

/* A capture with nothing measured in it does not push an earlier one aside. */
static bool wire_is_wanted(const struct stream_feed *stream)
{
    return stream->line->has_measured || !output_displaces(&stream->wire);
}

/* Returns whether any bytes came. */
static bool read_input(struct stream_feed *stream, int timeout_ms)
{
    int descriptor = stream->from_target.descriptor;
    size_t room;
    uint8_t *bytes = unpacker_space(stream->unpacker, &room);

    if (descriptor < 0) {
        wait_for_device(stream, timeout_ms);
        return false;
    }
    if (poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, timeout_ms) <= 0)
        return false;

    ssize_t count = read(descriptor, bytes, room);

    if (count > 0) {
        stream->feed.status.bytes_received += (uint64_t)count;
        if (stream->wire.file)
            output_bytes(&stream->wire, bytes, (size_t)count);
        unpacker_add(stream->unpacker, (size_t)count);
    } else if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
        return false;
    } else if (stream->is_device) {
        lose_device(stream);
    } else {
        if (count < 0 && errno != ECONNRESET)
            error_set(stream->feed.error, EX_IOERR, "%s: cannot read: %m", stream->feed.name);
        stream->input_ended = true;
        unpacker_add(stream->unpacker, 0);
    }
    return count > 0;
}

static bool pass_piece_on(struct stream_feed *stream)
{
    const uint8_t *bytes;
    size_t size = unpacker_next(stream->unpacker, &bytes);

    if (size)
        line_add(stream->line, bytes, size);
    return size;
}

/* Returns whether any bytes came. */
static bool receive(struct stream_feed *stream, int timeout_ms)
{
    if (pass_piece_on(stream))
        return true;
    if (unpacker_damage(stream->unpacker)) {
        error_set(stream->feed.error, EX_IOERR, "%s: cannot read all of it: %s", stream->feed.name,
                  unpacker_damage(stream->unpacker));
        end_stream(stream);
        return false;
    }
    if (stream->input_ended) {
        if (unpacker_is_inside(stream->unpacker))
            diag_warn("%s: its compressed data is cut off", stream->feed.name);
        end_stream(stream);
        return false;
    }

    bool came = read_input(stream, timeout_ms);

    pass_piece_on(stream);
    if (came && wire_is_wanted(stream))
        output_flush(&stream->wire);
    return came;
}

/* Gives the first cause of trouble, and takes it back once it has gone. */
static void diagnose(struct stream_feed *stream)
{
    const char *cause = line_diagnosis(stream->line);

    if (!cause != !stream->diagnosis) {
        remark(stream, cause ? cause : "the agent is heard now");
        stream->diagnosis = cause;
    }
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
    if (stream->diagnosis ||
        (stream->opened_at != 0 && monotonic_seconds() > stream->opened_at + DIAGNOSIS_SECONDS))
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
    uint32_t sequence;

    if (getrandom(&sequence, sizeof(sequence), 0) < 0)
        return error_set(feed->error, EX_OSERR, "cannot get a random number: %m");

    uint32_t length =
        frame_write_message(frame, FRAME_REQUEST, sequence, text, (uint32_t)strlen(text));

    for (int attempt = 0; attempt < REQUEST_TRIES && !stream->ended; attempt++) {
        for (uint32_t at = 0; at < length && write(stream->to_target, frame + at,
                                                   MIN(length - at, (uint32_t)REQUEST_BURST)) > 0;
             at += REQUEST_BURST)
            listen_for(stream, (double)REQUEST_PAUSE_MS / 1e3 * (attempt + 1), sequence);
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

static int explain(const struct stream_feed *stream)
{
    const char *cause = line_diagnosis(stream->line);

    if (!cause || stream->opened_at == 0)
        return 0;
    if (!stream->line->bytes && !stream->feed.can_request)
        cause = "is empty";
    if (stream->line->sink || (cause != stream->diagnosis && !stream->feed.error->status))
        diag_note("%s: %s", stream->feed.name, cause);
    return EX_DATAERR;
}

static int close_stream(struct feed *feed)
{
    struct stream_feed *stream = (struct stream_feed *)feed;

    console_flush(&stream->line->console);

    int status = explain(stream);

    if (stream->to_target >= 0 && stream->to_target != stream->from_target.descriptor)
        close(stream->to_target);
    endpoint_close(&stream->from_target);
    if (feed->status.bytes_received && wire_is_wanted(stream))
        output_flush(&stream->wire);
    else if (feed->status.bytes_received && !output_has_failed(&stream->wire))
        diag_note("nothing was measured, so the earlier capture of --save-wire is left as it was");
    output_discard(&stream->wire);
    unpacker_free(stream->unpacker);
    line_free(stream->line);
    free(stream);
    return status;
}

static struct stream_feed *new_stream(struct endpoint from_target, int to_target, const char *name,
                                      const struct feed_options *options, struct error *error)
{
    static const struct feed_operations operations = {next, request, drain, close_stream};
    struct stream_feed *stream = xcalloc(1, sizeof(*stream));

    stream->feed = (struct feed){
        .operations = &operations, .name = name, .error = error, .can_request = to_target >= 0};
    stream->from_target = from_target;
    stream->to_target = to_target;
    stream->baud = options->baud;
    stream->unpacker = unpacker_new();
    stream->line = line_new(options);
    if (!options->save_wire ||
        output_open_recording(&stream->wire, options->save_wire, options->files, error))
        return stream;
    close_stream(&stream->feed);
    return NULL;
}

struct feed *stream_feed_adopt(int from_target, int to_target, const char *name,
                               const struct feed_options *options, struct error *error)
{
    return (struct feed *)new_stream((struct endpoint){.descriptor = from_target}, to_target, name,
                                     options, error);
}

struct feed *stream_feed_open(const char *name, const struct feed_options *options,
                              struct error *error)
{
    uint64_t baud = options->baud ? options->baud : DEFAULT_BAUD;
    struct endpoint endpoint;

    if (!endpoint_open(&endpoint, name, baud, error))
        return NULL;
    ledger_add_input(options->files, name);

    struct stream_feed *stream =
        new_stream(endpoint, endpoint.is_two_way ? endpoint.descriptor : -1, name, options, error);

    if (!stream)
        return NULL;
    stream->baud = baud;
    stream->is_device = endpoint.earlier_settings != NULL;
    stream->opened_at = monotonic_seconds();
    stream->feed.status.bytes_per_second_limit = stream->is_device || options->baud ? baud / 10 : 0;
    return &stream->feed;
}
