/*
 * Walks a stack with no frame pointers or tables, inside an NMI. A frame that cannot be proved
 * ends the walk. docs/stacks.md describes the method. Each CPU has an unwinder of its own.
 */
#ifndef ARCH_X86_64_UNWIND_UNWIND_H
#define ARCH_X86_64_UNWIND_UNWIND_H

#include "arch/x86_64/unwind/analysis.h"
#include "format/extension.h"

enum {
    UNWIND_SAMPLE_WORK = 15000,
    UNWIND_NEW_CALLS = 16,
    UNWIND_SAW_NEW_CODE = 0x8000, /* in the flags, beside enum pmclog_sample_flags */
};

struct unwinder {
    struct rule_cache cache;
    const struct stack_range *stack;        /* the likeliest; never NULL */
    const struct stack_range *thread_stack; /* declared besides those of the space; never NULL */
    struct space_view view;
    int32_t work_limit; /* for each walk */
    bool enters_user_mode;

    /* The direct calls that the last walk saw for the first time, with UNWIND_SAW_NEW_CODE. */
    uint32_t new_call_count;
    struct extension_call_target new_calls[UNWIND_NEW_CALLS];

    /* One unfinished analysis is parked, until its address comes up again. */
    struct analysis analyses[2];
    uint32_t parked;   /* its index */
    uint32_t patience; /* how many more may be given up for its sake; 0 if none is parked */
};

struct unwind_result {
    uint64_t *end;
    uint32_t flags;
};

/* `unwinder` is all zeros. The cache takes at least 64 bytes, aligned to 16. */
void unwinder_init(struct unwinder *unwinder, const struct unwind_space *space, void *cache,
                   size_t cache_size);

/* Stores `pc` and then its callers from `frames` on, below `limit`. There is room for one. */
struct unwind_result unwind(struct unwinder *unwinder, const uint64_t registers[REGISTER_COUNT],
                            uint64_t pc, uint64_t *frames, const uint64_t *limit);

#endif
