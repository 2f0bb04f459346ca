/* The walk that can take any frame, for where the fast one in unwind.c stops. */
#ifndef ARCH_X86_64_UNWIND_WALK_H
#define ARCH_X86_64_UNWIND_WALK_H

#include "arch/x86_64/unwind/unwind.h"

/* The next caller is in the stack word at `slot`, and goes to `out`. */
struct position {
    uint64_t *out;
    uint64_t slot;
};

/* Takes the frame at a position, if its return address has a plain rule. */
static inline bool take_plain_frame(struct rule_cache cache, struct position *at)
{
    const uint64_t address = live_word(at->slot);
    const struct cached_rule *cached = rule_cache_match(cache, address, address);

    if (!cached)
        return false;
    *at->out++ = address;
    at->slot += (uint64_t)(uint16_t)cached->rule.words * 8 + 8;
    return true;
}

/* `frames` holds the PC, and up to `at.out` the callers that plain rules have given. */
struct unwind_result walk_carefully(struct unwinder *unwinder, const uint64_t *registers,
                                    uint64_t *frames, const uint64_t *limit, struct position at);

#endif
