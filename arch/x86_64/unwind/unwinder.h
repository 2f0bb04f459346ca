/* One CPU's unwinder: its rules, and what it remembers of the last stack. unwind.h has the walk. */
#ifndef ARCH_X86_64_UNWIND_UNWINDER_H
#define ARCH_X86_64_UNWIND_UNWINDER_H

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

/* The code in this range is gone, and may no longer be mapped. Only its own CPU may call this. */
void unwinder_forget(struct unwinder *unwinder, struct address_range range);

/* Makes walks read the stack `copy`, whose words are now `offset` bytes further on; or none. */
void unwinder_read_copy(struct unwinder *unwinder, const struct stack_range *copy, uint64_t offset);

/* The rule for an address, or NULL. */
struct cached_rule *unwinder_find_rule(struct unwinder *unwinder, uint64_t address,
                                       bool interrupted);

static inline struct remembered_frame *last_stack_end(struct last_stack *last)
{
    return &last->frames[UNWIND_REMEMBERED_FRAMES];
}

#endif
