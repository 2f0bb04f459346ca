/*
 * A link carries records from the agent's buffer to the user. When the host shares that buffer,
 * there is no link. The agent calls every operation with its lock held, so they never overlap.
 */
#ifndef DRIVERS_LINK_H
#define DRIVERS_LINK_H

#include "format/control.h"

/* Answers a request, and returns the size of the reply. */
typedef uint32_t control_handler(const char *request, uint32_t size, struct control_reply *reply);

struct link_ops {
    /*
     * Send what can be sent without waiting, and serve any control message that has arrived.
     * Called after each sample, inside the NMI handler, and from the port's poll. It takes at most
     * `most_records`.
     */
    void (*service)(void *link, struct shared_reader *records, uint32_t most_records);

    /* Send everything, and wait for it to leave. False if the line stalled. Not for NMIs. */
    bool (*flush)(void *link, struct shared_reader *records);

    /* Put the device back as it was found. */
    void (*close)(void *link);
};

#endif
