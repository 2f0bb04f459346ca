/*
 * Walks a stack with no frame pointers or tables, inside an NMI. A frame that cannot be proved
 * ends the walk. docs/manual/stacks.md describes the method. Each CPU has an unwinder of its own.
 */
#ifndef ARCH_X86_64_UNWIND_UNWIND_H
#define ARCH_X86_64_UNWIND_UNWIND_H

#include "arch/x86_64/unwind/walk.h"

/* For unwind() alone. `frames` holds the PC. `first_slot` is 0 unless that has a plain rule. */
struct unwind_result unwind_callers(struct unwinder *unwinder, const uint64_t *registers,
                                    uint64_t first_slot, uint64_t *frames, const uint64_t *limit);

/*
 * Copies the remembered frames from `frame` on, and returns whether each was still in its slot. The
 * same addresses in the same slots have the same rules: other code there would have had to put its
 * frames in the very same places.
 */
UNWIND_INLINE bool unwind_copy_unchanged(const struct remembered_frame *frame, uint64_t *out)
{
    for (;; frame += UNWIND_COPIED_AT_ONCE, out += UNWIND_COPIED_AT_ONCE) {
#pragma GCC unroll UNWIND_COPIED_AT_ONCE
        for (size_t i = 0; i < UNWIND_COPIED_AT_ONCE; i++) {
            const uint64_t address = frame[i].address;

            if (__builtin_expect(*(const uint64_t *)frame[i].slot != address, 0))
                return !address;
            out[i] = address;
        }
    }
}

/*
 * Stores `pc` and then its callers from `frames` on, below `limit`. There is room for one. A sample
 * with the same callers as the last is done in line, unless the caller is built for size.
 */
UNWIND_INLINE struct unwind_result unwind(struct unwinder *unwinder,
                                          const uint64_t registers[REGISTER_COUNT], uint64_t pc,
                                          uint64_t *frames, const uint64_t *limit)
{
    const struct cached_rule *cached =
        rule_cache_match(unwinder->cache, pc, rule_key(pc, true, true));
    const uint64_t slot = cached ? registers[RSP] + (uint64_t)(uint16_t)cached->rule.words * 8 : 0;

    *frames = pc;
#ifndef __OPTIMIZE_SIZE__
    const struct last_stack *last = &unwinder->last;

    /* A slot that the last stack had is aligned and on that stack, so it needs no other check. */
    if (__builtin_expect(cached && last->first->slot == slot &&
                             last->root == unwinder->stack->root &&
                             frames + 1 + last->count <= limit,
                         1)) {
        uint64_t *const end = frames + 1 + last->count;

        if (__builtin_expect(unwind_copy_unchanged(last->first, frames + 1), 1))
            return (struct unwind_result){end, 0};
    }
#endif
    return unwind_callers(unwinder, registers, slot, frames, limit);
}

#endif
