#include "arch/x86_64/unwind/plain_frames.h"

#include "arch/x86_64/unwind/work.h"

#define COLD __attribute__((noinline, cold))

/* Puts the frames that end at `out` and `slot` before the remembered ones from `joint` on. */
static void remember(struct last_stack *last, struct remembered_frame *joint, const uint64_t *out,
                     const uint64_t *slots, const uint64_t *slot)
{
    while (slot > slots && joint > last->frames)
        *--joint = (struct remembered_frame){*--slot, *--out};
    last->first = joint;
    last->count = (uint64_t)(last_stack_end(last) - joint);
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
    struct remembered_frame *const end = last_stack_end(last);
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
