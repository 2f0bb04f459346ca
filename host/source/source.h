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
 * host/source/target.h to boot or start a target. Exits with a message if it cannot be opened.
 */
struct source *source_open(const char *name, const struct source_options *options);

/*
 * Waits up to `timeout_ms`. The record is a private, 8-aligned copy whose magic and length have
 * been checked, and nothing else. It is valid until the next call.
 */
enum source_state source_next(struct source *source, int timeout_ms,
                              const struct pmclog_header **record);

/* False for files and pipes, which have no way back to the target. */
bool source_can_send(const struct source *source);

/* Sends one framed control message, on the line or in the shared buffer. False if it did not go. */
bool source_send(struct source *source, const void *message, size_t size);

/* Asks for the end. What the target has already taken still arrives before SOURCE_END. */
void source_stop(struct source *source);

struct source_status source_status(const struct source *source);

/* For messages. */
const char *source_name(const struct source *source);

/*
 * Frees the source and undoes what opening it did. If it ended badly (the target failed, crashed
 * or timed out; nothing arrived), says why. Returns the exit status that follows from that.
 */
int source_close(struct source *source);

/* For the kinds of source. Each embeds `struct source` as its first member. */
struct source_operations {
    enum source_state (*next)(struct source *source, int timeout_ms,
                              const struct pmclog_header **record);
    bool (*send)(struct source *source, const void *message, size_t size); /* may be NULL */
    void (*stop)(struct source *source);                                   /* called once at most */
    int (*close)(struct source *source);
};

struct source {
    const struct source_operations *operations;
    const char *name;
    struct source_status status;
    bool stopping;
};

#endif
