/*
 * A feed yields whole pmclog records as they arrive, whatever carries them: a shared buffer, a
 * serial line, a socket, a file, or a QEMU that we started.
 *
 *     while ((state = feed_next(feed, 100, &record)) != FEED_END)
 *         if (state == FEED_RECORD)
 *             use(record);
 *     return feed_close(feed);
 *
 * SIGINT, SIGTERM and SIGHUP act as feed_stop(), so such a loop ends in good order.
 */
#ifndef HOST_FEED_FEED_H
#define HOST_FEED_FEED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct control_reply;
struct pmclog_header;
struct feed;

enum feed_state {
    FEED_RECORD,
    FEED_IDLE, /* nothing came in time */
    FEED_END,
};

/* Receives the target's console text, and the feed's own remarks, as lines safe to print. */
typedef void console_sink(void *context, const char *text, size_t size);

struct feed_options {
    uint64_t baud;         /* of a serial device; 0 means 115200 */
    const char *save_wire; /* a file for the raw bytes received, or NULL */
    console_sink *console; /* NULL means stderr */
    void *console_context;
    struct file_ledger *files;
    struct error *error;
};

/* The state of the link, for status lines. */
struct feed_status {
    uint64_t bytes_received;
    uint64_t bytes_per_second_limit; /* 0 if the link has no known limit */
    const char *trouble;             /* "unplugged", "silent"..., or NULL */
};

/*
 * `name` is a serial device, a file, "-", shm:FILE, unix:PATH or tcp:HOST:PORT. Only listens: see
 * host/target/target.h to boot or start a target. Exits with a message if it cannot be opened.
 */
struct feed *feed_open(const char *name, const struct feed_options *options);

/*
 * Waits up to `timeout_ms`. The record is a private copy with a sound header, valid until the next
 * call. A close record is the last.
 */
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
    void (*stop)(struct feed *feed); /* called once at most; may be NULL */

    /* No more will come: `next` gives what is left, and then FEED_END. */
    void (*drain)(struct feed *feed);
    int (*close)(struct feed *feed);
};

struct feed {
    const struct feed_operations *operations;
    const char *name;
    struct feed_status status;
    bool can_request;  /* false for files and pipes, which have no way back to the target */
    bool owns_session; /* we started it, so we stop it */
    bool stopping, draining, closed;
    bool passes_on_signal;        /* an interrupted run is a failed one */
    double stop_time, drain_time; /* by monotonic_seconds(); 0 for never */
    double patience_seconds;      /* by how much `drain_time` has been put off */
    uint64_t records;

    /* If set, a request gives up as soon as this says that the target is gone. */
    bool (*target_is_gone)(void *context);
    void *context;
};

struct feed *shared_feed_open(int descriptor, const char *name);

/* Takes over the descriptors, which may be the same. `to_target` is -1 if there is no way back. */
struct feed *stream_feed_adopt(int from_target, int to_target, const char *name,
                               const struct feed_options *options);
struct feed *stream_feed_open(const char *name, const struct feed_options *options);

/* From here on SIGINT, SIGTERM and SIGHUP only ask feeds to stop. */
void feed_catch_signals(void);

/* The one that was caught, or 0. */
int feed_signal(void);

double monotonic_seconds(void);

#endif
