/*
 * The control channel. A request is a line of text, and none of them holds an address:
 *
 *     status CPU       describe that CPU and its counts; CPU 0 also brings all counts up to date
 *     start OPTIONS    the session options of agent/core/options.h
 *     stop
 */
#ifndef FORMAT_CONTROL_H
#define FORMAT_CONTROL_H

#include "format/cpu_description.h"
#include "format/shared_buffer.h"

enum {
    CONTROL_MAX_MESSAGE = SHARED_MAILBOX_BYTES
};

/* Sent up to the NUL in `text`. */
struct control_reply {
    uint8_t ok;
    uint8_t running;
    uint8_t has_timer;
    uint8_t event_count;
    uint32_t cpu_count;
    struct cpu_description cpu;
    uint64_t counts[MAX_EVENTS];
    char text[MAX_EVENTS * 65]; /* why not; or else the events' names, each ended by a newline */
};

_Static_assert(sizeof(struct control_reply) <= CONTROL_MAX_MESSAGE, "a reply fits a mailbox");

#endif
