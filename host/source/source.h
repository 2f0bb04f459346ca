/*
 * A source yields whole pmclog records as they arrive, whatever carries them: a shared buffer, a
 * serial line, a socket, a file, or a QEMU that we started.
 *
 *     while ((state = source_next(source, 100, &record)) != SOURCE_END)
 *         if (state == SOURCE_RECORD)
 *             use(record);
 *     return source_close(source);
 *
 * SIGINT, SIGTERM and SIGHUP act as source_stop(), so such a loop ends in good order.
 */
#ifndef HOST_SOURCE_SOURCE_H
#define HOST_SOURCE_SOURCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct control_reply;
struct pmclog_header;
struct source;

enum source_state {
    SOURCE_RECORD,
    SOURCE_IDLE, /* nothing came in time */
    SOURCE_END,
};

/* Receives the target's console text, and the source's own remarks, as lines safe to print. */
typedef void console_sink(void *context, const char *text, size_t size);

struct source_options {
    uint64_t baud;         /* of a serial device; 0 means 115200 */
    const char *save_wire; /* a file for the raw bytes received, or NULL */
    console_sink *console; /* NULL means stderr */
    void *console_context;
};

/* The state of the link, for status lines. */
struct source_status {
    uint64_t bytes_received;
    uint64_t bytes_per_second_limit; /* 0 if the link has no known limit */
    const char *trouble;             /* "unplugged", "silent"..., or NULL */
};

/*
 * `name` is a serial device, a file, "-", shm:FILE, unix:PATH or tcp:HOST:PORT. Only listens: see
 * host/target/target.h to boot or start a target. Exits with a message if it cannot be opened.
 */
struct source *source_open(const char *name, const struct source_options *options);

/*
 * Waits up to `timeout_ms`. The record is a private copy with a sound header, valid until the next
 * call. A close record is the last.
 */
enum source_state source_next(struct source *source, int timeout_ms,
                              const struct pmclog_header **record);

/* Sends a request of format/control.h and waits for its reply. False if none came. */
bool source_request(struct source *source, const char *request, struct control_reply *reply);

/* Asks for the end. What the target has already taken still arrives before SOURCE_END. */
void source_stop(struct source *source);

/*
 * Frees the source and undoes what opening it did. If it ended badly (the target failed, crashed
 * or timed out; nothing arrived), says why. Returns the exit status that follows from that.
 */
int source_close(struct source *source);

/* For the kinds of source. Each embeds `struct source` as its first member. */
struct source_operations {
    enum source_state (*next)(struct source *source, int timeout_ms,
                              const struct pmclog_header **record);
    bool (*request)(struct source *source, const char *request, struct control_reply *reply);
    void (*stop)(struct source *source); /* called once at most; may be NULL */

    /* No more will come: `next` gives what is left, and then SOURCE_END. */
    void (*drain)(struct source *source);
    int (*close)(struct source *source);
};

struct source {
    const struct source_operations *operations;
    const char *name;
    struct source_status status;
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

struct source *shared_source_open(int descriptor, const char *name);

/* Takes over the descriptors, which may be the same. `to_target` is -1 if there is no way back. */
struct source *stream_source_adopt(int from_target, int to_target, const char *name,
                                   const struct source_options *options);
struct source *stream_source_open(const char *name, const struct source_options *options);

/* From here on SIGINT, SIGTERM and SIGHUP only ask sources to stop. */
void source_catch_signals(void);

/* The one that was caught, or 0. */
int source_signal(void);

double monotonic_seconds(void);

#endif
