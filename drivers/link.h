/*
 * A link carries records from the agent's buffer to the user. When the host shares that buffer,
 * there is no link. The agent calls every operation with its lock held, so they never overlap.
 */
#ifndef DRIVERS_LINK_H
#define DRIVERS_LINK_H

#include "format/shared_buffer.h"

struct link_ops {
    /*
     * Send what can be sent without waiting, and serve any control message that has arrived.
     * Called after each sample, inside the NMI handler, and from the port's poll.
     */
    void (*service)(void *link, struct shared_reader *records);

    /* Send everything, and wait for it to leave, under a time limit. Never called in an NMI. */
    void (*flush)(void *link, struct shared_reader *records);

    /* Put the device back as it was found. */
    void (*close)(void *link);
};

#endif
