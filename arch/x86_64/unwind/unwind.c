/* A sample whose frames have plain rules, and whose outer frames are the last sample's. */
#include "arch/x86_64/unwind/walk.h"

#include "arch/x86_64/unwind/work.h"

#define COLD __attribute__((noinline, cold))

enum {
    NO_ROOT = 1 /* a root is a multiple of 8 */
};

static struct remembered_frame *end_of(struct last_stack *last)
{
    return &last->frames[UNWIND_REMEMBERED_FRAMES];
}

COLD void unwinder_init(struct unwinder *unwinder, const struct unwind_space *space, void *cache,
                        size_t cache_size)
{
    static const struct stack_range no_stack;

    rule_cache_init(&unwinder->cache, cache, cache_size);
    unwinder->stack = unwinder->thread_stack = &no_stack;
    unwinder->view.space = space;
    unwinder->work_limit = UNWIND_SAMPLE_WORK;
    unwinder->last.root = NO_ROOT;
    unwinder->last.first = end_of(&unwinder->last);
    unwinder_read_copy(unwinder, NULL, 0);
}

COLD void unwinder_read_copy(struct unwinder *unwinder, const struct stack_range *copy,
                             uint64_t offset)
{
    struct remembered_frame *end = end_of(&unwinder->last);

    unwinder->view.copy = copy;
    unwinder->view.copy_offset = offset;
    end->slot = (uintptr_t)&unwinder->view.space - offset;
}

COLD void unwinder_forget(struct unwinder *unwinder, struct address_range range)
{
    rule_cache_forget(unwinder->cache, range);
    unwinder->last.root = NO_ROOT;
}

/* Puts the frames that end at `out` and `slot` before the remembered ones from `joint` on. */
static void remember(struct last_stack *last, struct remembered_frame *joint, const uint64_t *out,
                     const uint64_t *slots, const uint64_t *slot)
{
    while (slot > slots && joint > last->frames)
        *--joint = (struct remembered_frame){*--slot, *--out};
    last->first = joint;
    last->count = (uint64_t)(end_of(last) - joint);
}

/* The code under a saved walk may have been unmapped since, and a match reads it. */
COLD struct cached_rule *unwinder_find_rule(struct unwinder *unwinder, uint64_t address,
                                            bool interrupted)
{
    if (unwinder->view.copy && !space_has_code(&unwinder->view, address - 4, 8))
        return NULL;
    return rule_cache_find(unwinder->cache, address, interrupted);
}

/* A saved walk can stop anywhere, so it does not go past its limit even on known rules. */
static COLD bool saved_walk_goes_on(struct space_view *view, uint64_t address)
{
    view->work_left -= SAVED_FRAME_WORK;
    return view->work_left > 0 && space_has_code(view, address - 4, 8);
}

static COLD bool is_root_frame(struct unwinder *unwinder, const struct stack_range *stack,
                               uint64_t slot, uint64_t address)
{
    const struct cached_rule *cached = unwinder_find_rule(unwinder, address, false);

    return cached && stack != &unwinder->view.undeclared &&
           (slot + 8 == stack->end || cached->rule.kind == RULE_ROOT);
}

struct position take_plain_frames(struct unwinder *unwinder, const struct stack_range *stack,
                                  struct position at, const uint64_t *limit)
{
    struct space_view *view = &unwinder->view;
    struct last_stack *last = &unwinder->last;
    struct remembered_frame *const end = end_of(last);
    struct remembered_frame *joint = last->root == stack->root ? last->first : end;
    const uint64_t offset = view->copy_offset;
    uint64_t slots[UNWIND_REMEMBERED_FRAMES], *slot = slots;

    while (at.slot < stack->root) {
        while (joint->slot < at.slot && joint < end)
            joint++;
        if (joint->slot == at.slot && joint < end && end - joint <= limit - at.out) {
            struct remembered_frame *frame = joint;
            uint64_t *out = at.out;

#pragma GCC unroll 2
            for (; live_word(frame->slot + offset) == frame->address; frame++)
                *out++ = frame->address;
            if (frame == end) {
                remember(last, joint, at.out, slots, slot);
                return (struct position){out, stack->root};
            }
            joint = frame + 1;
        }

        const uint64_t address = live_word(at.slot + offset);

        if (at.out == limit || slot == slots + UNWIND_REMEMBERED_FRAMES ||
            (view->copy && !saved_walk_goes_on(view, address)))
            return at;

        const struct cached_rule *cached = rule_cache_match(unwinder->cache, address, address);

        *slot++ = at.slot;
        if (__builtin_expect(cached != NULL, 1))
            at.slot += (uint64_t)(uint16_t)cached->rule.words * 8 + 8;
        else if (is_root_frame(unwinder, stack, at.slot, address))
            at.slot = stack->root;
        else
            return at;
        *at.out++ = address;
    }
    if (at.slot <= stack->end && slot > slots && stack != &view->undeclared) {
        remember(last, end, at.out, slots, slot);
        last->root = stack->root;
    }
    return at;
}

struct unwind_result unwind_callers(struct unwinder *unwinder, const uint64_t *registers,
                                    uint64_t first_slot, uint64_t *frames, const uint64_t *limit)
{
    const struct stack_range *stack = unwinder->stack;
    const uint64_t rsp = registers[RSP];
    struct position at = {frames + 1, first_slot};

    if (first_slot && rsp % 8 == 0 && rsp >= stack->start && rsp < stack->root) {
        at = take_plain_frames(unwinder, stack, at, limit);
        if (at.slot >= stack->root && at.slot <= stack->end) {
            if (!unwinder->work_limit) /* saved walks come next, in the same NMI */
                unwinder->work_owed += TAKEN_FRAME_WORK * (int32_t)(at.out - frames);
            return (struct unwind_result){at.out, 0};
        }
    }
    return walk_carefully(unwinder, registers, at.slot, frames, limit, at.out);
}
