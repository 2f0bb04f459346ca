/* Makes records, replies and console text of the bytes on a line: coded frames or plain pmclog. */
#ifndef HOST_FEED_LINE_H
#define HOST_FEED_LINE_H

#include "format/control.h"
#include "format/wire/decoder.h"
#include "host/feed/exception_dump.h"
#include "host/feed/feed.h"
#include "host/log/splitter.h"
#include "host/util/output.h"

struct line {
    struct console console;
    console_sink *sink; /* takes the console's lines after us */
    void *sink_context;

    struct output records; /* from `records_taken` on, they wait for line_next() */
    size_t records_taken;

    bool has_reply;
    uint32_t reply_sequence;
    struct control_reply reply;

    /* The latest run. */
    bool run_is_open;
    uint64_t last_tsc;
    struct exception_dump dump;

    bool has_measured; /* a sample or a count has come */
    uint64_t bytes, odd_bytes, whole_frames, damaged_frames, record_count;
    uint32_t last_bytes;           /* to spot the start of a plain log */
    struct log_splitter *splitter; /* from there to its close record */
    bool plain_is_damaged;
    bool saw_bare_newline, saw_return_newline, saw_top_bit, saw_gzip;

    struct frame_receiver receiver;
    uint8_t frame[FRAME_MAX_BYTES];
    struct decoder decoder;
};

struct line *line_new(const struct feed_options *options);
void line_free(struct line *line);

/* A size of 0 says that the stream has ended. */
void line_add(struct line *line, const uint8_t *bytes, size_t size);

/* Valid until the next line_add(); NULL if there is none. */
const struct pmclog_header *line_next(struct line *line);

/* The likely reason why the line gives no records, or only damaged ones; NULL if it is well. */
const char *line_diagnosis(const struct line *line);

#endif
