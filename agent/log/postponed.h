/*
 * Walks that one NMI had too little work for. Each keeps a copy of its stack, and later NMIs finish
 * them in order, straight into the samples that wait in the ring. It is a part of the sample log,
 * and only agent/log/samples.c uses it.
 */
#ifndef AGENT_LOG_POSTPONED_H
#define AGENT_LOG_POSTPONED_H

#include "agent/log/ring.h"
#include "arch/x86_64/unwind/unwind.h"

/* A queue, which goes on at the front of its memory when it is empty or reaches the back. */
struct postponed {
    struct ring *ring;
    struct unwinder *unwinder;
    uint8_t *memory;
    uint32_t size;
    uint32_t first, end; /* offsets; `end` is 0 if it is empty */
    uint32_t wrap;       /* where the entries at the back end, if others follow at the front */
    uint32_t removals;   /* of code. A walk that was queued before one is given up */
};

enum {
    /* Of the record of calls that stands before a postponed sample. */
    POSTPONED_CALLS_LENGTH =
        sizeof(struct extension_header) + UNWIND_NEW_CALLS * sizeof(struct extension_call_target)
};

/*
 * Queues the walk that has just run out, for records that will start at the ring's head. Returns
 * the length to give the sample, which may grow to `depth` frames, or 0 if it must stay cut.
 */
uint32_t postponed_add(struct postponed *queue, const struct pmclog_callchain *sample,
                       uint32_t depth);

void postponed_work(struct postponed *queue, int32_t work);

/* The samples that are left stay cut. */
void postponed_give_up(struct postponed *queue);

#endif
