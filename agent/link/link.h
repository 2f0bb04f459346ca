/*
 * A link takes records from the agent's buffer to the user, and may bring requests back. Each has
 * only the operations that it needs; the others are NULL.
 *
 * All but `store` are called with the agent's lock held. They may run in an NMI, so they never
 * wait, but for `close`.
 */
#ifndef AGENT_LINK_LINK_H
#define AGENT_LINK_LINK_H

#include "agent/log/buffer.h"
#include "drivers/transport.h"
#include "format/control.h"
#include "format/scan.h"

struct link_settings {
    const struct link_ops *ops;
    struct transport transport;
    bool raw; /* plain pmclog in place of frames */
};

enum link_progress {
    LINK_EMPTY, /* all that the buffer held has left */
    LINK_MOVED,
    LINK_WAITS,
};

struct link_ops {
    /* The link gets this much zeroed memory, and more up to `most_extra` if there is plenty. */
    uint32_t least_memory, most_extra;

    void (*open)(void *link, size_t size, const struct link_settings *settings,
                 const struct buffer *buffer, uint64_t tsc_hz);

    /* Sends some, taking at most so many records. A link that has this is called in every NMI. */
    void (*send)(void *link, uint32_t most_records, uint64_t now);

    /* One step towards sending everything, for a caller who waits. */
    enum link_progress (*flush)(void *link, uint64_t now);

    /*
     * For a transport that waits, so it is called only where the port allows, and without the lock.
     * Writes some records if the buffer is filling up, or with `all` if there are any. Returns
     * whether to call it again.
     */
    bool (*store)(void *link, bool all);

    /* Gives a new request. It is not called again until that has had its `reply`. */
    bool (*receive)(void *link, struct span *request);
    void (*reply)(void *link, const struct control_reply *reply, uint32_t size);

    /* True, once, when a reader who came late asks for the records that still stand. */
    bool (*wants_repeat)(void *link);

    void (*close)(void *link);
};

#endif
