#include "arch/x86_64/unwind/space.h"

#include <stddef.h>

#include "arch/x86_64/unwind/work.h"

#define PAGE UINT64_C(4096)

enum {
    UNDECLARED_STACK_PAGES = 4
};

bool space_has_code(struct space_view *view, uint64_t address, uint64_t size)
{
    if (space_just_read(view, address, size))
        return true;

    /* An analysis goes back and forth between a function and its caller. */
    const struct address_range before = view->readable_before;

    view->readable_before = view->readable;
    view->readable = before;
    if (space_just_read(view, address, size))
        return true;

    const struct unwind_space *space = view->space;
    const struct address_range *range = space->code;
    const struct address_range *end = range + __atomic_load_n(&space->code_count, __ATOMIC_ACQUIRE);

    while (range < end && (address < range->start || address >= range->end))
        range++;
    view->work_left -= SEARCH_WORK + RANGE_WORK * (int32_t)(range - space->code);
    if (range == end || range->end - address < size)
        return false;

    struct address_range readable = *range;

    if (space->page_is_mapped) {
        const uint64_t first = address & -PAGE, last = (address + size - 1) & -PAGE;

        view->work_left -= last != first ? 2 * PAGE_WORK : PAGE_WORK;
        if (!space->page_is_mapped(first) || (last != first && !space->page_is_mapped(last)))
            return false;
        if (readable.start < first)
            readable.start = first;
        if (readable.end - last > PAGE)
            readable.end = last + PAGE;
    }
    view->readable = readable;
    return true;
}

const struct stack_range *space_find_stack(const struct unwind_space *space, uint64_t pointer)
{
    const uint32_t count = __atomic_load_n(&space->stack_count, __ATOMIC_ACQUIRE);

    for (uint32_t i = 0; i < count; i++) {
        if (stack_holds(&space->stacks[i], pointer, 1))
            return &space->stacks[i];
    }
    return NULL;
}

const struct stack_range *space_guess_stack(struct space_view *view, uint64_t pointer)
{
    const uint64_t start = pointer & -PAGE;
    uint64_t end = start;

    while (view->space->page_is_mapped && end - start < UNDECLARED_STACK_PAGES * PAGE &&
           space_has_code(view, end, PAGE))
        end += PAGE;
    view->undeclared = (struct stack_range){start, end, end};
    return end > start ? &view->undeclared : NULL;
}
