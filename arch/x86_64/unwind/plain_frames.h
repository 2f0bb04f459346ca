/* The fast walk, over frames that have plain rules or that were the last sample's. */
#ifndef ARCH_X86_64_UNWIND_PLAIN_FRAMES_H
#define ARCH_X86_64_UNWIND_PLAIN_FRAMES_H

#include "arch/x86_64/unwind/unwinder.h"

/* The next caller is in the stack word at `slot`, and goes to `out`. */
struct position {
    uint64_t *out;
    uint64_t slot;
};

/*
 * Takes frames while they have plain rules or are the last stack's, and returns where it stopped.
 * After the outermost frame, that is a slot from the stack's root on.
 */
struct position take_plain_frames(struct unwinder *unwinder, const struct stack_range *stack,
                                  struct position at, const uint64_t *limit);

#endif
