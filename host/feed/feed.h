/*
 * A feed yields whole pmclog records as they arrive, whatever carries them: a shared buffer, a
 * serial line, a socket, a file, or a QEMU that we started.
 *
 *     while ((state = feed_next(feed, 100, &record)) != FEED_END)
 *         if (state == FEED_RECORD)
 *             use(record);
 *     return feed_close(feed);
 *
 * A feed may hold several runs, each starting with an initialize record. A file or a pipe is read
 * to its end. A live target's feed ends after a close record, unless another run follows soon.
 *
 * SIGINT, SIGTERM and SIGHUP act as feed_stop(), so such a loop ends in good order.
 */
#ifndef HOST_FEED_FEED_H
#define HOST_FEED_FEED_H

#include "format/extension.h"
#include "host/feed/console.h"
#include "host/util/error.h"

struct control_reply;
struct feed;

enum feed_state {
    FEED_RECORD,
    FEED_IDLE, /* nothing came in time */
    FEED_END,
};

struct feed_options {
    uint64_t baud;         /* of a serial device; 0 means 115200 */
    const char *save_wire; /* a file for the raw bytes received, or NULL */
    console_sink *console; /* for the target's text and passing remarks; NULL means stderr */
    void *console_context;
    struct file_ledger *files; /* gets each file that is read; may be NULL */
};

/* The state of the link, for status lines. */
struct feed_status {
    uint64_t bytes_received;
    uint64_t bytes_per_second_limit; /* 0 if the link has no known limit */
    const char *trouble;             /* "unplugged", or NULL */
};

/* Waits up to `timeout_ms`. The record has a sound header, and is valid until the next call. */
enum feed_state feed_next(struct feed *feed, int timeout_ms, const struct pmclog_header **record);

/* Sends a request of format/control.h and waits for its reply. False if none came. */
bool feed_request(struct feed *feed, const char *request, struct control_reply *reply);

/* Asks for the end. What the target has already taken still arrives before FEED_END. */
void feed_stop(struct feed *feed);

/*
 * Frees the feed and undoes what opening it did. If it ended badly (the target failed, crashed
 * or timed out; nothing arrived), says why. Returns the exit status that follows from that.
 */
int feed_close(struct feed *feed);

/* For the kinds of feed. Each embeds `struct feed` as its first member. */
struct feed_operations {
    enum feed_state (*next)(struct feed *feed, int timeout_ms, const struct pmclog_header **record);
    bool (*request)(struct feed *feed, const char *request, struct control_reply *reply);

    /* No more will come: `next` gives what is left, and then FEED_END. */
    void (*drain)(struct feed *feed);
    int (*close)(struct feed *feed);
};

/* Room for a record that the host adds to a log. */
union made_record {
    struct pmclog_header header;
    uint64_t words[8];
};

/* What the records so far say of the latest run. */
struct feed_run {
    bool is_open;               /* its log is the agent's, and has no close record yet */
    struct extension_exit exit; /* a reason of 0 until it has one */
    uint64_t last_tsc;
};

struct feed {
    const struct feed_operations *operations;
    const char *name;
    struct error *error; /* a failure goes here, and ends the feed */
    struct feed_status status;
    bool can_request;  /* false for files and pipes, which have no way back to the target */
    bool owns_session; /* we started it, so we stop it */
    bool stopping, draining, ended;
    bool passes_on_signal; /* an interrupted run is a failed one */
    bool is_selftest;      /* the target ran the agent's self-test, and has no log to give */
    uint64_t records;
    struct feed_run run;
    union made_record made;

    /* Deadlines, by monotonic_seconds(); 0 for never. */
    double stop_time;        /* the time asked for is over */
    double next_run_time;    /* no further run has begun */
    double drain_time;       /* the target has had its time to close the log */
    double patience_seconds; /* by how much `drain_time` has been put off */

    /* If set, a request gives up as soon as this says that the target is gone. */
    bool (*target_is_gone)(void *context);
    void *context;
};

/* An exit record for the latest run, valid until the next call. */
const struct pmclog_header *feed_make_exit(struct feed *feed, struct extension_exit exit);

#endif
