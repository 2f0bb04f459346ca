/* The walk that can take any frame, for where the fast one in unwind.c stops. */
#ifndef ARCH_X86_64_UNWIND_WALK_H
#define ARCH_X86_64_UNWIND_WALK_H

#include "arch/x86_64/unwind/unwind.h"

/* The next caller is in the stack word at `slot`, and goes to `out`. */
struct position {
    uint64_t *out;
    uint64_t slot;
};

/* Makes walks read the stack `copy`, whose words are now `offset` bytes further on; or none. */
void unwinder_read_copy(struct unwinder *unwinder, const struct stack_range *copy, uint64_t offset);

/* The rule for an address, or NULL. */
struct cached_rule *unwinder_find_rule(struct unwinder *unwinder, uint64_t address,
                                       bool interrupted);

/*
 * Takes frames while they have plain rules or are the last stack's, and returns where it stopped.
 * After the outermost frame, that is a slot from the stack's root on.
 */
struct position take_plain_frames(struct unwinder *unwinder, const struct stack_range *stack,
                                  struct position at, const uint64_t *limit);

/*
 * `frames` holds the PC, and up to `out` the callers that plain rules have given. If there are any,
 * the next is in `slot`.
 */
struct unwind_result walk_carefully(struct unwinder *unwinder, const uint64_t *registers,
                                    uint64_t slot, uint64_t *frames, const uint64_t *limit,
                                    uint64_t *out);

#endif
