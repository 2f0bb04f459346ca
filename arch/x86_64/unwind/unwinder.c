#include "arch/x86_64/unwind/unwinder.h"

enum {
    NO_ROOT = 1 /* a root is a multiple of 8 */
};

void unwinder_init(struct unwinder *unwinder, const struct unwind_space *space, void *cache,
                   size_t cache_size)
{
    static const struct stack_range no_stack;

    rule_cache_init(&unwinder->cache, cache, cache_size);
    unwinder->stack = unwinder->thread_stack = &no_stack;
    unwinder->view.space = space;
    unwinder->work_limit = UNWIND_SAMPLE_WORK;
    unwinder->last.root = NO_ROOT;
    unwinder->last.first = last_stack_end(&unwinder->last);
    unwinder_read_copy(unwinder, NULL, 0);
}

void unwinder_read_copy(struct unwinder *unwinder, const struct stack_range *copy, uint64_t offset)
{
    struct remembered_frame *end = last_stack_end(&unwinder->last);

    unwinder->view.copy = copy;
    unwinder->view.copy_offset = offset;
    end->slot = (uintptr_t)&unwinder->view.space - offset;
}

void unwinder_forget(struct unwinder *unwinder, struct address_range range)
{
    rule_cache_forget(unwinder->cache, range);
    unwinder->last.root = NO_ROOT;
}

/* The code under a saved walk may have been unmapped since, and a match reads it. */
struct cached_rule *unwinder_find_rule(struct unwinder *unwinder, uint64_t address,
                                       bool interrupted)
{
    if (unwinder->view.copy && !space_has_code(&unwinder->view, address - 4, 8))
        return NULL;
    return rule_cache_find(unwinder->cache, address, interrupted);
}
