/*
 * Walks that one NMI had too little work for. Each keeps a copy of its stack, and later NMIs finish
 * them in order, straight into the samples that wait in the ring.
 */
#ifndef AGENT_POSTPONED_H
#define AGENT_POSTPONED_H

#include "arch/x86_64/unwind/unwind.h"

struct cpu;

/* A queue, which starts again at the front of its memory whenever it is empty. */
struct postponed {
    uint8_t *memory;
    uint32_t size;
    uint32_t first, end; /* offsets; `end` is 0 if it is empty */
};

enum {
    POSTPONED_MOST_WORK = 500 * UNWIND_SAMPLE_WORK, /* at a stop: a few milliseconds */

    /* Of the record of calls that stands before a postponed sample. */
    POSTPONED_CALLS_LENGTH =
        sizeof(struct extension_header) + UNWIND_NEW_CALLS * sizeof(struct extension_call_target)
};

/*
 * Queues the walk that has just run out, for records that will start at the ring's head. Returns
 * the length to give the sample, or 0 if it must stay cut.
 */
uint32_t postponed_add(struct cpu *cpu, const struct pmclog_callchain *sample);

/* Both need the unwinder to themselves: call them in the NMI, or while the CPU is not recording. */
void postponed_work(struct cpu *cpu, int32_t work);
void postponed_finish(struct cpu *cpu);

#endif
