/*
 * Walks a stack with no frame pointers or tables, inside an NMI. A frame that cannot be proved
 * ends the walk. docs/manual/stacks.md describes the method. Each CPU has an unwinder of its own.
 */
#ifndef ARCH_X86_64_UNWIND_UNWIND_H
#define ARCH_X86_64_UNWIND_UNWIND_H

#include "arch/x86_64/unwind/analysis.h"
#include "format/extension.h"

enum {
    UNWIND_SAMPLE_WORK = 10000,
    UNWIND_NEW_CALLS = 16,
    UNWIND_REMEMBERED_FRAMES = 64,
    UNWIND_LARGEST_COPY = 32 * 1024,
};

/* Beside enum pmclog_sample_flags. */
enum unwind_flags {
    UNWIND_RAN_OUT = 0x4000, /* it is cut for lack of work, so it can be saved and go on later */
    UNWIND_SAW_NEW_CODE = 0x8000,
};

/* The last whole stack of plain frames. It fills the arrays from `first` to their ends. */
struct last_stack {
    uint64_t root; /* of the stack that it lay on; 0 if there is none */
    uint64_t first;
    uint64_t slots[UNWIND_REMEMBERED_FRAMES + 1]; /* the extra one stops a search */
    uint64_t addresses[UNWIND_REMEMBERED_FRAMES];
};

struct unwinder {
    struct rule_cache cache;
    const struct stack_range *stack;        /* the likeliest; never NULL */
    const struct stack_range *thread_stack; /* declared besides those of the space; never NULL */
    struct space_view view;
    int32_t work_limit; /* for each walk */
    int32_t work_left;  /* by the last walk that saw new code */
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

/* `unwinder` is all zeros. The cache takes at least 64 bytes, aligned to 16. */
void unwinder_init(struct unwinder *unwinder, const struct unwind_space *space, void *cache,
                   size_t cache_size);

/* The code in this range is gone, and may no longer be mapped. Any CPU may call it. */
void unwinder_forget(struct unwinder *unwinder, struct address_range range);

/* Stores `pc` and then its callers from `frames` on, below `limit`. There is room for one. */
struct unwind_result unwind(struct unwinder *unwinder, const uint64_t registers[REGISTER_COUNT],
                            uint64_t pc, uint64_t *frames, const uint64_t *limit);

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
