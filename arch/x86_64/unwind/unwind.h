/*
 * Walks a stack with no frame pointers or tables, inside an NMI. A frame that cannot be proved
 * ends the walk. docs/manual/stacks.md describes the method. Each CPU has an unwinder of its own.
 */
#ifndef ARCH_X86_64_UNWIND_UNWIND_H
#define ARCH_X86_64_UNWIND_UNWIND_H

#include "arch/x86_64/unwind/analysis.h"
#include "format/extension.h"

enum {
    /* For all that one NMI walks, saves and resumes, in the units of work.h. */
    UNWIND_SAMPLE_WORK = 7800,
    UNWIND_NEW_CALLS = 16,
    UNWIND_REMEMBERED_FRAMES = 64,
    UNWIND_COPIED_AT_ONCE = 16,
    UNWIND_LARGEST_COPY = 32 * 1024,
};

/* Beside enum pmclog_sample_flags. */
enum unwind_flags {
    UNWIND_RAN_OUT = 0x4000, /* it is cut for lack of work, so it can be saved and go on later */
    UNWIND_SAW_NEW_CODE = 0x8000,
};

struct remembered_frame {
    uint64_t slot, address;
};

/*
 * The last whole stack of plain frames, which fills `frames` from `first` on. The extra frame at
 * the end has the address 0 and a slot that never holds 0, so a comparison stops there unaided.
 */
struct last_stack {
    uint64_t root; /* of the stack that it lay on */
    struct remembered_frame *first;
    uint64_t count;
    struct remembered_frame frames[UNWIND_REMEMBERED_FRAMES + 1];
};

struct unwinder {
    struct rule_cache cache;
    const struct stack_range *stack;        /* the likeliest; never NULL */
    const struct stack_range *thread_stack; /* declared besides those of the space; never NULL */
    struct space_view view;
    int32_t work_limit; /* for each walk */
    int32_t work_left;  /* by the last walk that saw new code */
    int32_t
        work_owed; /* done in this NMI, so the next walk goes without. The owner may add to it */
    bool enters_user_mode;
    struct last_stack last;

    /* The direct calls that the last walk saw for the first time, with UNWIND_SAW_NEW_CODE. */
    uint32_t new_call_count;
    struct extension_call_target new_calls[UNWIND_NEW_CALLS];

    struct frame stopped_at; /* with UNWIND_RAN_OUT */

    /* One unfinished analysis is parked, until its address comes up again. */
    struct analysis analyses[2];
    uint32_t parked;   /* its index */
    uint32_t patience; /* how many more may be given up for its sake; 0 if none is parked */
};

struct unwind_result {
    uint64_t *end;
    uint32_t flags;
};

/* `unwinder` is all zeros, and stays where it is. The cache takes at least 64 bytes, aligned to 16.
 */
void unwinder_init(struct unwinder *unwinder, const struct unwind_space *space, void *cache,
                   size_t cache_size);

/* The code in this range is gone, and may no longer be mapped. Any CPU may call it. */
void unwinder_forget(struct unwinder *unwinder, struct address_range range);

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
