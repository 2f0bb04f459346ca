/* The walk that can take any frame, for where the one in plain_frames.c stops. */
#ifndef ARCH_X86_64_UNWIND_WALK_H
#define ARCH_X86_64_UNWIND_WALK_H

#include "arch/x86_64/unwind/unwinder.h"

/*
 * `frames` holds the PC, and up to `out` the callers that plain rules have given. If there are any,
 * the next is in `slot`.
 */
struct unwind_result walk_carefully(struct unwinder *unwinder, const uint64_t *registers,
                                    uint64_t slot, uint64_t *frames, const uint64_t *limit,
                                    uint64_t *out);

/* A walk that ran out, with a copy of all that it has yet to read. It must not be moved. */
struct saved_walk {
    struct frame frame;
    struct stack_range stack;
    uint64_t registers[REGISTER_COUNT];
    uint64_t words[];
};

/* The bytes needed to save the walk that has just run out, or 0 if its stack cannot be copied. */
size_t unwind_saved_size(const struct unwinder *unwinder);
void unwind_save(const struct unwinder *unwinder, struct saved_walk *saved);

/* Goes on with a saved walk, and stores the further callers from `frames` on, below `limit`. */
struct unwind_result unwind_resume(struct unwinder *unwinder, struct saved_walk *saved,
                                   uint64_t *frames, const uint64_t *limit);

#endif
