#include "arch/x86_64/unwind/walk.h"

#include "arch/x86_64/unwind/plain_frames.h"
#include "arch/x86_64/unwind/work.h"

enum {
    PATIENCE = 8,
    MOST_STACK_SWITCHES = 8,
    FIRST_RETRY_SHIFT = 2,
    LAST_RETRY_SHIFT = 14,
    HLT = 0xF4,
};

struct walk {
    struct unwinder *unwinder;
    struct analysis_context context;
    struct frame frame;
    struct rule rule; /* of that frame */
    uint32_t flags;
    bool ran_out; /* of work, before the last rule was found */
};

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

/* The end of a stack that was not declared is only a guess. */
static bool ends_its_stack(const struct walk *walk)
{
    const struct frame *frame = &walk->frame;

    return !frame->interrupted && frame->rsp == frame->stack->end &&
           frame->stack != &walk->unwinder->view.undeclared;
}

/* False if the work ran out first. */
static bool analyse(struct walk *walk)
{
    struct unwinder *unwinder = walk->unwinder;
    const struct frame *frame = &walk->frame;
    const struct analysis *parked = &unwinder->analyses[unwinder->parked];
    const bool resumes =
        unwinder->patience && parked->pc == frame->pc && parked->interrupted == frame->interrupted;
    struct analysis *analysis = &unwinder->analyses[unwinder->parked ^ !resumes];

    if (walk->unwinder->view.work_left <= 0)
        return false;
    if (!resumes)
        analysis_begin(analysis, frame->pc, frame->interrupted);
    if (analysis_run(analysis, &walk->context)) {
        if (resumes)
            unwinder->patience = 0;
        walk->rule = analysis->rule;
        return true;
    }

    /* A saved walk always comes up again, and a return address far more often than a PC. */
    if (resumes || unwinder->view.copy || unwinder->patience <= 1 ||
        (parked->interrupted && !frame->interrupted)) {
        unwinder->parked ^= !resumes;
        unwinder->patience = PATIENCE;
    } else {
        unwinder->patience--;
    }
    return false;
}

/* A failure may be due to that moment's stack, so it is tried again, ever more seldom. */
static void retry_later(struct rule *rule, const struct cached_rule *failed)
{
    int shift = failed ? failed->rule.rbp_words + 2 : FIRST_RETRY_SHIFT;

    if (shift > LAST_RETRY_SHIFT)
        shift = LAST_RETRY_SHIFT;
    rule->words = (int16_t)(1 << shift);
    rule->rbp_words = (int8_t)shift;
}

static void find_rule(struct walk *walk)
{
    struct unwinder *unwinder = walk->unwinder;
    const struct frame *frame = &walk->frame;
    struct cached_rule *cached = unwinder_find_rule(unwinder, frame->pc, frame->interrupted);
    struct rule *rule = &walk->rule;
    const bool is_last = ends_its_stack(walk);

    if (cached) {
        *rule = cached->rule;
        if (rule->kind != RULE_NONE || is_last)
            return;
        if (rule->words > 0) {
            cached->rule.words--;
            return;
        }
    }
    *rule = (struct rule){.kind = RULE_NONE};
    walk->flags |= UNWIND_SAW_NEW_CODE;
    walk->unwinder->view.work_left -= MISS_WORK;
    if (!space_has_code(&unwinder->view, frame->pc, 1))
        return;

    /* The last frame of a stack needs no rule. It is cached with none, as a proved address. */
    if (!frame->interrupted && unwinder->view.space->is_root_call &&
        unwinder->view.space->is_root_call(&unwinder->view, frame->pc))
        rule->kind = RULE_ROOT;
    else
        walk->ran_out = !is_last && !analyse(walk);

    /* At the very edge of the code there is no sum to check, so the rule is not kept. */
    if (!space_has_code(&unwinder->view, frame->pc - 4, 8))
        return;
    if (frame->interrupted && follows_halt((const uint8_t *)frame->pc))
        rule->halted = true;
    if (walk->ran_out)
        return;
    if (rule->kind == RULE_NONE && !is_last)
        retry_later(rule, cached);
    rule_cache_add(unwinder->cache, frame->pc, frame->interrupted, *rule);
}

/* An address that has a rule has passed this check before. */
static bool is_return_address(struct walk *walk, uint64_t address)
{
    struct unwinder *unwinder = walk->unwinder;
    uint64_t target;

    if (unwinder_find_rule(unwinder, address, false))
        return true;

    const enum call_kind call = call_before(&unwinder->view, address, &target);

    if (call == DIRECT_CALL && unwinder->new_call_count < UNWIND_NEW_CALLS)
        unwinder->new_calls[unwinder->new_call_count++] =
            (struct extension_call_target){address, target};
    return call != NO_CALL;
}

static void restore_rbp(struct walk *walk, struct rule rule, struct slot slot)
{
    struct frame *frame = &walk->frame;
    uint64_t home = slot.address + (uint64_t)(rule.rbp_words * INT64_C(8));

    if (rule.rbp_words == RBP_SAME)
        return;
    if (rule.kind == RULE_REALIGNED)
        home = frame->rbp_known ? frame->rbp : 0;
    frame->rbp_known = rule.rbp_words != RBP_LOST && home && home % 8 == 0 &&
                       (stack_holds(slot.stack, home, 8) || stack_holds(frame->stack, home, 8));
    if (frame->rbp_known)
        frame->rbp = stack_word(&walk->unwinder->view, home);
}

/* Plain frames are taken with no regard to rbp. The last of them that saved rbp says where it is
 * now. */
static void catch_up(struct walk *walk, const uint64_t *first, struct position at)
{
    struct frame *frame = &walk->frame;
    bool restored = false;

    for (const uint64_t *out = at.out; out-- > first && !restored;) {
        const struct cached_rule *cached = rule_cache_match(walk->unwinder->cache, *out, *out);
        const struct rule rule = cached ? cached->rule : (struct rule){.rbp_words = RBP_LOST};

        restore_rbp(walk, rule, (struct slot){at.slot, frame->stack});
        restored = rule.rbp_words != RBP_SAME;
        at.slot -= (uint64_t)rule.words * 8 + 8;
    }
    frame->pc = at.out[-1];
    frame->interrupted = false;
}

static const struct stack_range *find_stack(struct unwinder *unwinder, uint64_t pointer)
{
    if (unwinder->view.copy)
        return stack_holds(unwinder->view.copy, pointer, 1) ? unwinder->view.copy : NULL;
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
    const struct interrupt_frame *saved = interrupt_frame_at(&walk->unwinder->view, slot);
    struct frame *frame = &walk->frame;

    if (!saved)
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

    const uint64_t address = stack_word(&unwinder->view, slot);

    if (!is_return_address(walk, address)) {
        if (near_root)
            return AT_ROOT;
        rule_cache_remove(unwinder->cache, frame->pc, frame->interrupted);
        return CUT;
    }
    frame->pc = address;
    frame->rsp = slot + 8;
    frame->interrupted = false;
    return GOES_ON;
}

/* Moves to the next frame that has no plain rule, and leaves it in `walk->frame`. */
static enum progress leave_frame(struct walk *walk, uint64_t **out, const uint64_t *limit)
{
    struct unwinder *unwinder = walk->unwinder;
    struct frame *frame = &walk->frame;
    struct slot slot;

    find_rule(walk);

    const struct rule rule = walk->rule;

    if (rule.halted && frame->registers)
        walk->flags |= PMCLOG_SAMPLE_HALTED;
    if (!rule_locate(&unwinder->view, frame, rule, &slot))
        return rule.kind == RULE_ROOT || ends_its_stack(walk) ||
                       (!walk->ran_out && is_near_root(&unwinder->view, frame->stack, frame->rsp))
                   ? AT_ROOT
                   : CUT;
    restore_rbp(walk, rule, slot);
    frame->registers = NULL;
    frame->stack = slot.stack;
    if (rule.kind == RULE_INTERRUPT)
        return cross_interrupt(walk, slot);
    if (rule.base == RBP) /* its caller most likely has no plain rule either */
        return take_return(walk, slot.address);

    const struct position at =
        take_plain_frames(unwinder, slot.stack, (struct position){*out, slot.address}, limit);

    if (at.out > *out && at.slot < slot.stack->root)
        catch_up(walk, *out, at);
    unwinder->view.work_left -= TAKEN_FRAME_WORK * (int32_t)(at.out - *out);
    *out = at.out;
    return take_return(walk, at.slot);
}

static void begin_walk(struct walk *walk, struct unwinder *unwinder, struct frame frame)
{
    *walk = (struct walk){
        .unwinder = unwinder,
        .context = {&unwinder->view, unwinder->cache, &walk->frame},
        .frame = frame,
    };
    space_view_reset(&unwinder->view);
    unwinder->view.work_left = unwinder->work_limit - unwinder->work_owed - WALK_WORK;
    unwinder->work_owed = 0;
    unwinder->new_call_count = 0;
}

/* Stores the frame that the last step came to, and all further ones. */
static struct unwind_result finish_walk(struct walk *walk, enum progress progress, bool is_stored,
                                        uint64_t *out, const uint64_t *limit)
{
    const struct frame *frame = &walk->frame;
    const bool is_saved = walk->unwinder->view.copy;

    for (unsigned switches = 0; progress == GOES_ON; is_stored = false) {
        const struct stack_range *stack = frame->stack;

        if (!is_stored && (out == limit || switches > MOST_STACK_SWITCHES))
            break;
        if (!is_stored)
            *out++ = frame->pc + frame->interrupted;

        walk->ran_out = is_saved && walk->unwinder->view.work_left <= 0;
        if (walk->ran_out)
            break;
        walk->unwinder->view.work_left -= FRAME_WORK;
        progress = stack ? leave_frame(walk, &out, limit) : CUT;
        switches += frame->stack != stack;
    }
    if (progress != AT_ROOT)
        walk->flags |= PMCLOG_SAMPLE_CUT;
    if (progress != AT_ROOT && walk->ran_out) {
        walk->flags |= UNWIND_RAN_OUT;
        walk->unwinder->stopped_at = *frame;
    }
    walk->unwinder->work_left = walk->unwinder->view.work_left;

    /* A walk that was given no work has used that of the saved walks, which come next. */
    if (!walk->unwinder->work_limit)
        walk->unwinder->work_owed = -walk->unwinder->work_left;
    return (struct unwind_result){out, walk->flags};
}

/* Set aside from the start, as a walk that runs out must still be saved and published. */
static int32_t work_to_save(const struct frame *frame, ptrdiff_t frame_count)
{
    const uint64_t size = frame->stack->end - frame->rsp;

    return SAVE_WORK + 2 * TAKEN_FRAME_WORK * (int32_t)frame_count +
           (size <= UNWIND_LARGEST_COPY ? (int32_t)size / 8 : 0);
}

struct unwind_result walk_carefully(struct unwinder *unwinder, const uint64_t *registers,
                                    uint64_t slot, uint64_t *frames, const uint64_t *limit,
                                    uint64_t *out)
{
    const struct position at = {out, slot};
    struct walk walk;
    struct frame *frame = &walk.frame;

    begin_walk(&walk, unwinder,
               (struct frame){.pc = *frames,
                              .rsp = registers[RSP],
                              .rbp = registers[RBP],
                              .registers = registers,
                              .rbp_known = true,
                              .interrupted = true});
    frame->stack = frame->rsp % 8 ? NULL : find_stack(unwinder, frame->rsp);
    if (frame->stack && frame->stack != &unwinder->view.undeclared)
        unwinder->stack = frame->stack;
    if (frame->stack)
        unwinder->view.work_left -= work_to_save(frame, at.out - frames);
    if (at.out == frames + 1 || !frame->stack)
        return finish_walk(&walk, GOES_ON, true, at.out, limit);

    /* Take over where the fast walk stopped. */
    find_rule(&walk);
    restore_rbp(&walk, walk.rule,
                (struct slot){frame->rsp + (uint64_t)walk.rule.words * 8, frame->stack});
    frame->registers = NULL;
    if (at.slot < frame->stack->root)
        catch_up(&walk, frames + 1, at);
    return finish_walk(&walk, take_return(&walk, at.slot), false, at.out, limit);
}

size_t unwind_saved_size(const struct unwinder *unwinder)
{
    const struct frame *frame = &unwinder->stopped_at;
    const uint64_t size = frame->stack->end - frame->rsp;

    /* Where a stack was not declared, there is no root to reach. */
    if (frame->stack == &unwinder->view.undeclared || frame->rsp % 8 || size > UNWIND_LARGEST_COPY)
        return 0;
    return sizeof(struct saved_walk) + size;
}

void unwind_save(const struct unwinder *unwinder, struct saved_walk *saved)
{
    const struct frame *frame = &unwinder->stopped_at;

    saved->frame = *frame;
    saved->stack = (struct stack_range){frame->rsp, frame->stack->root, frame->stack->end};
    saved->frame.stack = &saved->stack;
    if (frame->registers)
        saved->frame.registers =
            __builtin_memcpy(saved->registers, frame->registers, sizeof saved->registers);
    copy_words(saved->words, (const void *)frame->rsp, (frame->stack->end - frame->rsp) / 8);
}

struct unwind_result unwind_resume(struct unwinder *unwinder, struct saved_walk *saved,
                                   uint64_t *frames, const uint64_t *limit)
{
    struct walk walk;

    begin_walk(&walk, unwinder, saved->frame);
    unwinder_read_copy(unwinder, &saved->stack, (uintptr_t)saved->words - saved->stack.start);

    const struct unwind_result result = finish_walk(&walk, GOES_ON, true, frames, limit);

    saved->frame = walk.frame;
    unwinder_read_copy(unwinder, NULL, 0);
    return result;
}
