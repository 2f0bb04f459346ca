/* The usual sample: each frame has a plain rule, and the outer ones are the last sample's. */
#include "arch/x86_64/unwind/walk.h"

void unwinder_init(struct unwinder *unwinder, const struct unwind_space *space, void *cache,
                   size_t cache_size)
{
    static const struct stack_range no_stack;

    rule_cache_init(&unwinder->cache, cache, cache_size);
    unwinder->stack = unwinder->thread_stack = &no_stack;
    unwinder->view.space = space;
    unwinder->work_limit = UNWIND_SAMPLE_WORK;
    unwinder->last.slots[UNWIND_REMEMBERED_FRAMES] = UINT64_MAX;
}

void unwinder_forget(struct unwinder *unwinder, struct address_range range)
{
    rule_cache_forget(unwinder->cache, range);
    unwinder->last.root = 0;
}

/*
 * Copies the remembered frames from `first` on, while each is still in its slot, and returns the
 * index where that ends. The same addresses in the same slots have the same rules: other code there
 * would have had to put its frames in the very same places.
 */
static inline uint64_t copy_unchanged(const struct last_stack *last, uint64_t first, uint64_t *out)
{
    const uint64_t *slots = last->slots + UNWIND_REMEMBERED_FRAMES;
    const uint64_t *addresses = last->addresses + UNWIND_REMEMBERED_FRAMES;
    int64_t index = (int64_t)first - UNWIND_REMEMBERED_FRAMES;

    out -= index;
    do {
        const uint64_t address = live_word(slots[index]);

        if (__builtin_expect(address != addresses[index], 0))
            break;
        out[index] = address;
    } while (++index);
    return (uint64_t)(index + UNWIND_REMEMBERED_FRAMES);
}

/* Puts the frames from `frames` to `end` before the remembered ones from `joint` on. */
static void remember(struct last_stack *last, uint64_t joint, const uint64_t *frames,
                     const uint64_t *end, const uint64_t *slots)
{
    for (uint64_t count = (uint64_t)(end - frames); count && joint;) {
        last->slots[--joint] = slots[--count];
        last->addresses[joint] = frames[count];
    }
    last->first = joint;
}

static bool is_root_frame(struct rule_cache cache, uint64_t address, bool ends_its_stack)
{
    const struct cached_rule *cached = rule_cache_find(cache, address, false);

    return cached && (ends_its_stack || cached->rule.kind == RULE_ROOT);
}

/* Takes plain frames until the stack joins the last one, or ends. */
static __attribute__((noinline)) struct unwind_result
walk_to_joint(struct unwinder *unwinder, const uint64_t *registers, uint64_t *frames,
              const uint64_t *limit, struct position at)
{
    const struct stack_range *stack = unwinder->stack;
    const struct rule_cache cache = unwinder->cache;
    struct last_stack *last = &unwinder->last;
    const uint64_t *const room =
        limit - at.out > UNWIND_REMEMBERED_FRAMES ? at.out + UNWIND_REMEMBERED_FRAMES : limit;
    uint64_t slots[UNWIND_REMEMBERED_FRAMES], *slot = slots;
    uint64_t joint = last->root == stack->root ? last->first : UNWIND_REMEMBERED_FRAMES;

    while (at.slot < stack->root && at.out < room) {
        while (last->slots[joint] < at.slot)
            joint++;
        if (last->slots[joint] == at.slot && at.out + (UNWIND_REMEMBERED_FRAMES - joint) <= limit) {
            const uint64_t changed = copy_unchanged(last, joint, at.out);

            if (changed == UNWIND_REMEMBERED_FRAMES) {
                remember(last, joint, frames + 1, at.out, slots);
                return (struct unwind_result){at.out + (UNWIND_REMEMBERED_FRAMES - joint), 0};
            }
            joint = changed + 1;
        }
        *slot++ = at.slot;
        if (take_plain_frame(cache, &at))
            continue;
        *at.out = live_word(at.slot);
        if (!is_root_frame(cache, *at.out, at.slot + 8 == stack->end))
            break;
        at = (struct position){at.out + 1, stack->root};
    }
    if (at.slot < stack->root || at.slot > stack->end)
        return walk_carefully(unwinder, registers, frames, limit, at);
    remember(last, UNWIND_REMEMBERED_FRAMES, frames + 1, at.out, slots);
    last->root = stack->root;
    return (struct unwind_result){at.out, 0};
}

struct unwind_result unwind(struct unwinder *unwinder, const uint64_t registers[REGISTER_COUNT],
                            uint64_t pc, uint64_t *frames, const uint64_t *limit)
{
    const struct stack_range *stack = unwinder->stack;
    const struct last_stack *last = &unwinder->last;
    const uint64_t rsp = registers[RSP];
    const struct cached_rule *cached =
        rule_cache_match(unwinder->cache, pc, rule_key(pc, true, true));
    struct position at = {frames + 1, 0};

    *frames = pc;
    if (__builtin_expect(!cached || rsp % 8 || rsp < stack->start || rsp >= stack->root, 0))
        return walk_carefully(unwinder, registers, frames, limit, at);
    at.slot = rsp + (uint64_t)(uint16_t)cached->rule.words * 8;

    uint64_t *const end = at.out + (UNWIND_REMEMBERED_FRAMES - last->first);

    if (last->root == stack->root && last->slots[last->first] == at.slot && end <= limit &&
        copy_unchanged(last, last->first, at.out) == UNWIND_REMEMBERED_FRAMES)
        return (struct unwind_result){end, 0};
    return walk_to_joint(unwinder, registers, frames, limit, at);
}
