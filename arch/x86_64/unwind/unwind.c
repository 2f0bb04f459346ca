#include "arch/x86_64/unwind/unwind.h"

enum {
    PATIENCE = 8,
    MOST_STACK_SWITCHES = 8,
    MISS_WORK = 600,
    FRAME_WORK = 150,
    FIRST_RETRY_SHIFT = 2,
    LAST_RETRY_SHIFT = 14,
    HLT = 0xF4,
    ENTRY_STUB_BYTES = 23,
};

struct walk {
    struct unwinder *unwinder;
    struct analysis_context context;
    struct frame frame;
    uint32_t flags;
    bool ran_out; /* of work, before the last rule was found */
};

void unwinder_init(struct unwinder *unwinder, const struct unwind_space *space, void *cache,
                   size_t cache_size)
{
    static const struct stack_range no_stack;

    rule_cache_init(&unwinder->cache, cache, cache_size);
    unwinder->stack = unwinder->thread_stack = &no_stack;
    unwinder->view.space = space;
    unwinder->work_limit = UNWIND_SAMPLE_WORK;
}

/* The byte of HLT also ends other instructions, so its neighbours must look like an idle loop. */
static bool follows_halt(const uint8_t *code)
{
    const uint8_t before = code[-2];

    if (code[-1] != HLT)
        return false;
    if (before == 0xFA || before == 0xFB) /* CLI, STI */
        return true;
    if ((before & 0xF0) == 0x70 || before == 0xEB || (before & 0xC7) == 0x45)
        return false; /* the byte is a branch distance or an offset from rbp */
    return code[0] == 0xC3 || (code[0] == 0xEB && code[1] >= 0xF0);
}

/* GRUB's entry stores both arguments, aligns rsp with no copy, and makes its last call. */
static bool is_entry_stub(struct space_view *view, uint64_t return_address)
{
    const uint8_t *stub = (const uint8_t *)(return_address - ENTRY_STUB_BYTES);

    return space_has_code(view, (uintptr_t)stub, ENTRY_STUB_BYTES) &&
           !__builtin_memcmp(stub + 14, "\x48\x83\xE4\xF0\xE8", 5) &&
           !__builtin_memcmp(stub, "\x48\x89\x0D", 3) &&
           !__builtin_memcmp(stub + 7, "\x48\x89\x15", 3);
}

static bool ends_its_stack(const struct frame *frame)
{
    return !frame->interrupted && frame->rsp == frame->stack->end;
}

/* False if the work ran out first. */
static bool analyse(struct walk *walk, struct rule *rule)
{
    struct unwinder *unwinder = walk->unwinder;
    const struct frame *frame = &walk->frame;
    const struct analysis *parked = &unwinder->analyses[unwinder->parked];
    const bool resumes =
        unwinder->patience && parked->pc == frame->pc && parked->interrupted == frame->interrupted;
    struct analysis *analysis = &unwinder->analyses[unwinder->parked ^ !resumes];

    if (!resumes)
        analysis_begin(analysis, frame->pc, frame->interrupted);
    if (analysis_run(analysis, &walk->context)) {
        if (resumes)
            unwinder->patience = 0;
        *rule = analysis->rule;
        return true;
    }

    /* A return address is far likelier to come up again than a sampled PC. */
    if (resumes || unwinder->patience <= 1 || (parked->interrupted && !frame->interrupted)) {
        unwinder->parked ^= !resumes;
        unwinder->patience = PATIENCE;
    } else {
        unwinder->patience--;
    }
    return false;
}

/* A failure may be due to that moment's stack, so it is tried again, ever more seldom. */
static struct rule retry_later(const struct cached_rule *failed)
{
    int shift = failed ? failed->rule.rbp_words + 2 : FIRST_RETRY_SHIFT;

    if (shift > LAST_RETRY_SHIFT)
        shift = LAST_RETRY_SHIFT;
    return (struct rule){
        .kind = RULE_NONE, .words = (int16_t)(1 << shift), .rbp_words = (int8_t)shift};
}

static struct rule find_rule(struct walk *walk)
{
    struct unwinder *unwinder = walk->unwinder;
    const struct frame *frame = &walk->frame;
    struct cached_rule *cached = rule_cache_find(unwinder->cache, frame->pc, frame->interrupted);
    struct rule rule = {.kind = RULE_NONE};

    if (cached && (cached->rule.kind != RULE_NONE || cached->rule.words > 0)) {
        if (cached->rule.kind == RULE_NONE)
            cached->rule.words--;
        return cached->rule;
    }
    walk->flags |= UNWIND_SAW_NEW_CODE;
    walk->context.work_left -= MISS_WORK;
    if (!space_has_code(&unwinder->view, frame->pc, 1))
        return rule;

    if (!frame->interrupted && is_entry_stub(&unwinder->view, frame->pc))
        rule.kind = RULE_ROOT;

    const bool finished = rule.kind == RULE_ROOT || analyse(walk, &rule);

    walk->ran_out = !finished;

    /* At the very edge of the code there is no sum to check, so the rule is not kept. */
    if (!space_has_code(&unwinder->view, frame->pc - 4, 8))
        return rule;
    if (finished && rule.kind == RULE_NONE)
        rule = ends_its_stack(frame) ? (struct rule){.kind = RULE_ROOT} : retry_later(cached);
    rule.halted = frame->interrupted && follows_halt((const uint8_t *)frame->pc);
    if (finished)
        rule_cache_add(unwinder->cache, frame->pc, frame->interrupted, rule);
    return rule;
}

/* An address that has a rule has passed this check before. */
static bool is_return_address(struct walk *walk, uint64_t address)
{
    struct unwinder *unwinder = walk->unwinder;
    uint64_t target;

    if (rule_cache_find(unwinder->cache, address, false))
        return true;

    const enum call_kind call = call_before(&unwinder->view, address, &target);

    if (call == DIRECT_CALL && unwinder->new_call_count < UNWIND_NEW_CALLS)
        unwinder->new_calls[unwinder->new_call_count++] =
            (struct extension_call_target){address, target};
    return call != NO_CALL;
}

static void restore_rbp(struct frame *frame, struct rule rule, struct slot slot)
{
    uint64_t home = slot.address + (uint64_t)(rule.rbp_words * INT64_C(8));

    if (rule.rbp_words == RBP_SAME)
        return;
    if (rule.kind == RULE_REALIGNED)
        home = frame->rbp_known ? frame->rbp : 0;
    frame->rbp_known = rule.rbp_words != RBP_LOST && home && home % 8 == 0 &&
                       (stack_holds(slot.stack, home, 8) || stack_holds(frame->stack, home, 8));
    if (frame->rbp_known)
        frame->rbp = stack_word(home);
}

struct position {
    uint64_t *out;
    uint64_t slot;
};

/* The fast loop: it takes each frame whose return address has a plain rule. */
static inline struct position follow_plain_rules(struct rule_cache cache, struct position at,
                                                 uint64_t root, const uint64_t *limit)
{
    while (at.slot < root && at.out < limit) {
        /* A frame takes at least a word of the stack, so one bound can serve for both. */
        const uint64_t room = (uintptr_t)limit - (uintptr_t)at.out;
        const uint64_t stop = root - at.slot < room ? root : at.slot + room;

        do {
            const uint64_t address = stack_word(at.slot);
            const struct cached_rule *cached = rule_cache_match(cache, address, address);

            if (!cached)
                return at;
            *at.out++ = address;
            at.slot += (uint64_t)(uint16_t)cached->rule.words * 8 + 8;
        } while (at.slot < stop);
    }
    return at;
}

/* The fast loop ignores rbp. The last of its frames that saved rbp says where it is now. */
static void catch_up(struct walk *walk, const uint64_t *first, struct position at)
{
    struct frame *frame = &walk->frame;
    bool restored = false;

    for (const uint64_t *out = at.out; out-- > first && !restored;) {
        const struct cached_rule *cached = rule_cache_match(walk->unwinder->cache, *out, *out);
        const struct rule rule = cached ? cached->rule : (struct rule){.rbp_words = RBP_LOST};

        restore_rbp(frame, rule, (struct slot){at.slot, frame->stack});
        restored = rule.rbp_words != RBP_SAME;
        at.slot -= (uint64_t)rule.words * 8 + 8;
    }
    frame->pc = at.out[-1];
    frame->interrupted = false;
}

static const struct stack_range *find_stack(struct unwinder *unwinder, uint64_t pointer)
{
    if (stack_holds(unwinder->stack, pointer, 1))
        return unwinder->stack;
    if (stack_holds(unwinder->thread_stack, pointer, 1))
        return unwinder->thread_stack;

    const struct stack_range *stack = space_find_stack(unwinder->view.space, pointer);

    return stack ? stack : space_guess_stack(&unwinder->view, pointer);
}

enum progress {
    GOES_ON,
    AT_ROOT,
    CUT,
};

static enum progress cross_interrupt(struct walk *walk, struct slot slot)
{
    const struct interrupt_frame *saved = (const struct interrupt_frame *)slot.address;
    struct frame *frame = &walk->frame;

    if (!is_interrupt_frame(slot))
        return CUT;
    if ((saved->cs & 3) && !walk->unwinder->enters_user_mode)
        return AT_ROOT;
    if (!space_has_code(&walk->unwinder->view, saved->pc, 1) ||
        (stack_holds(slot.stack, saved->rsp, 0) && saved->rsp <= slot.address))
        return CUT;
    frame->pc = saved->pc;
    frame->rsp = saved->rsp;
    frame->interrupted = true;
    frame->stack = find_stack(walk->unwinder, frame->rsp);
    return GOES_ON;
}

static enum progress take_return(struct walk *walk, uint64_t slot)
{
    struct unwinder *unwinder = walk->unwinder;
    struct frame *frame = &walk->frame;
    const bool near_root = is_near_root(&unwinder->view, frame->stack, slot);

    if (slot >= frame->stack->root)
        return near_root && slot <= frame->stack->end ? AT_ROOT : CUT;
    if (!is_return_address(walk, stack_word(slot))) {
        if (near_root)
            return AT_ROOT;
        rule_cache_remove(unwinder->cache, frame->pc, frame->interrupted);
        return CUT;
    }
    frame->pc = stack_word(slot);
    frame->rsp = slot + 8;
    frame->interrupted = false;
    return GOES_ON;
}

/* Moves to the next frame that the fast loop cannot take, and leaves it in `walk->frame`. */
static enum progress leave_frame(struct walk *walk, uint64_t **out, const uint64_t *limit)
{
    struct unwinder *unwinder = walk->unwinder;
    struct frame *frame = &walk->frame;
    const struct rule rule = find_rule(walk);
    struct slot slot;

    if (rule.halted && frame->registers)
        walk->flags |= PMCLOG_SAMPLE_HALTED;
    if (!rule_locate(&unwinder->view, frame, rule, &slot))
        return rule.kind == RULE_ROOT || ends_its_stack(frame) ||
                       (!walk->ran_out && is_near_root(&unwinder->view, frame->stack, frame->rsp))
                   ? AT_ROOT
                   : CUT;
    restore_rbp(frame, rule, slot);
    frame->registers = NULL;
    frame->stack = slot.stack;
    if (rule.kind == RULE_INTERRUPT)
        return cross_interrupt(walk, slot);

    const struct position at = follow_plain_rules(
        unwinder->cache, (struct position){*out, slot.address}, slot.stack->root, limit);

    if (at.out > *out && at.slot < slot.stack->root)
        catch_up(walk, *out, at);
    *out = at.out;
    return take_return(walk, at.slot);
}

static __attribute__((noinline)) struct unwind_result
walk_carefully(struct unwinder *unwinder, const uint64_t *registers, uint64_t *frames,
               const uint64_t *limit, struct position at)
{
    struct walk walk = {
        .unwinder = unwinder,
        .context = {&unwinder->view, unwinder->cache, &walk.frame, unwinder->work_limit},
        .frame = {.pc = *frames,
                  .rsp = registers[RSP],
                  .rbp = registers[RBP],
                  .registers = registers,
                  .rbp_known = true,
                  .interrupted = true},
    };
    struct frame *frame = &walk.frame;
    enum progress progress = GOES_ON;
    unsigned switches = 0;

    space_view_reset(&unwinder->view);
    unwinder->new_call_count = 0;
    frame->stack = frame->rsp % 8 ? NULL : find_stack(unwinder, frame->rsp);
    if (frame->stack && frame->stack != &unwinder->view.undeclared)
        unwinder->stack = frame->stack;

    /* Take over where the fast loop stopped. */
    if (at.out > frames + 1 && frame->stack) {
        const struct rule first = find_rule(&walk);

        restore_rbp(frame, first,
                    (struct slot){frame->rsp + (uint64_t)first.words * 8, frame->stack});
        frame->registers = NULL;
        if (at.slot < frame->stack->root)
            catch_up(&walk, frames + 1, at);
        progress = take_return(&walk, at.slot);
        if (progress == GOES_ON && at.out == limit)
            progress = CUT;
        else if (progress == GOES_ON)
            *at.out++ = frame->pc;
    }
    while (progress == GOES_ON) {
        const struct stack_range *stack = frame->stack;

        walk.context.work_left -= FRAME_WORK;
        progress = stack ? leave_frame(&walk, &at.out, limit) : CUT;
        switches += frame->stack != stack;
        if (progress == GOES_ON && (at.out == limit || switches > MOST_STACK_SWITCHES))
            progress = CUT;
        else if (progress == GOES_ON)
            *at.out++ = frame->pc + frame->interrupted;
    }
    return (struct unwind_result){at.out, walk.flags | (progress == CUT ? PMCLOG_SAMPLE_CUT : 0)};
}

struct unwind_result unwind(struct unwinder *unwinder, const uint64_t registers[REGISTER_COUNT],
                            uint64_t pc, uint64_t *frames, const uint64_t *limit)
{
    const struct stack_range *stack = unwinder->stack;
    const uint64_t rsp = registers[RSP];
    const struct cached_rule *cached =
        rule_cache_match(unwinder->cache, pc, rule_key(pc, true, true));
    struct position at = {frames + 1, 0};

    *frames = pc;
    if (cached && rsp % 8 == 0 && rsp >= stack->start && rsp < stack->root) {
        at.slot = rsp + (uint64_t)(uint16_t)cached->rule.words * 8;
        at = follow_plain_rules(unwinder->cache, at, stack->root, limit);
        if (at.slot >= stack->root && at.slot <= stack->end)
            return (struct unwind_result){at.out, 0};
        if (at.slot < stack->root && at.out < limit) {
            const uint64_t last = stack_word(at.slot);

            cached = is_canonical(last)
                         ? rule_cache_match(unwinder->cache, last, rule_key(last, false, false))
                         : NULL;
            if (cached && cached->rule.kind == RULE_ROOT) {
                *at.out = last;
                return (struct unwind_result){at.out + 1, 0};
            }
        }
    }
    return walk_carefully(unwinder, registers, frames, limit, at);
}
