#include "arch/x86_64/unwind/analysis.h"

#include "arch/x86_64/unwind/work.h"

enum {
    MOST_STEPS = 6000,
    MOST_STEPS_IN_ALL = 16000, /* other walks wait for this one */
    MOST_FAILED_STARTS = 48,
    STARTS_TRIED_PAST_A_GUESS = 2,
    COLD_DISTANCE = 4096, /* a branch that far goes to rare code, which often never returns */
    REPLAY_REACH = 16384, /* past the PC */
};

enum confidence {
    NO_RULE,
    DOUBTFUL, /* used only if the search back finds nothing either */
    LIKELY,   /* used if its own phase finds nothing better */
    CERTAIN,
};

static void begin_search(struct analysis *analysis, enum analysis_phase phase, uint64_t from)
{
    if (!++analysis->generation) {
        __builtin_memset(analysis->visited, 0, sizeof analysis->visited);
        analysis->generation = 1;
    }
    analysis->phase = phase;
    analysis->visited_count = analysis->waiting_count = analysis->steps = 0;
    analysis->has_path = true;
    path_begin(&analysis->path, from);
}

void analysis_begin(struct analysis *analysis, uint64_t pc, bool interrupted)
{
    analysis->pc = pc;
    analysis->interrupted = interrupted;
    analysis->rule = (struct rule){.kind = RULE_NONE};
    analysis->confidence = NO_RULE;
    analysis->failed_starts = analysis->earlier_steps = 0;
    begin_search(analysis, PHASE_FORWARD, pc);
    if (!interrupted) {
        analysis->path.after_call = true;
        analysis->path.call_rsp = analysis->path.registers[RSP];
    }
}

static bool first_visit(struct analysis *analysis, uint64_t address)
{
    const uint32_t entry = (uint32_t)address << 8 | analysis->generation;
    uint32_t index = (uint32_t)address;

    if (analysis->visited_count >= VISITED_JUMPS * 7 / 8)
        return false;
    for (; (uint8_t)analysis->visited[index % VISITED_JUMPS] == analysis->generation; index += 7) {
        if (analysis->visited[index % VISITED_JUMPS] == entry)
            return false;
    }
    analysis->visited[index % VISITED_JUMPS] = entry;
    analysis->visited_count++;
    return true;
}

static void copy_path(struct path *to, const struct path *from)
{
    copy_words(to, from, sizeof *to / 8);
}

static struct path *waiting_at(struct analysis *analysis, uint32_t index)
{
    return &analysis->waiting[(analysis->first_waiting + index) % WAITING_PATHS];
}

/* When the ring is full, the least likely path is given up. */
static void try_next(struct analysis *analysis, uint64_t pc)
{
    struct path *path = waiting_at(analysis, analysis->waiting_count);

    if (analysis->waiting_count < WAITING_PATHS)
        analysis->waiting_count++;
    else
        analysis->first_waiting++;
    copy_path(path, &analysis->path);
    path->pc = pc;
}

static void try_last(struct analysis *analysis, uint64_t pc)
{
    if (analysis->waiting_count == WAITING_PATHS)
        return;
    analysis->first_waiting--;
    analysis->waiting_count++;
    copy_path(waiting_at(analysis, 0), &analysis->path);
    waiting_at(analysis, 0)->pc = pc;
}

static void offer(struct analysis *analysis, struct rule rule, enum confidence confidence)
{
    if (confidence > analysis->confidence) {
        analysis->rule = rule;
        analysis->confidence = (uint8_t)confidence;
    }
}

/* What the live stack holds where a rule points. */
struct evidence {
    bool fits;
    bool aligned;    /* as both ABIs have it at a call */
    uint64_t callee; /* the target of a direct call, or 0 */
};

static struct evidence check(struct analysis_context *context, struct rule rule)
{
    struct evidence evidence = {0};
    struct slot slot;

    context->view->work_left -= CHECK_WORK;
    if (!rule_locate(context->view, context->frame, rule, &slot))
        return evidence;
    evidence.aligned = slot.address % 16 == 8;
    if (rule.kind == RULE_INTERRUPT) {
        evidence.fits = interrupt_frame_at(context->view, slot);
        return evidence;
    }

    uint64_t target = 0;
    const enum call_kind call =
        stack_holds(slot.stack, slot.address, 8)
            ? call_before(context->view, stack_word(context->view, slot.address), &target)
            : NO_CALL;

    evidence.callee = call == DIRECT_CALL ? target : 0;
    evidence.fits = call != NO_CALL || is_near_root(context->view, slot.stack, slot.address);
    return evidence;
}

/* The path has reached a place where `here` holds. */
static void offer_forward(struct analysis *analysis, struct analysis_context *context,
                          struct rule here, bool is_jump)
{
    const struct path *path = &analysis->path;
    const struct value slot = value_plus(path->registers[here.base], here.words * 8);
    struct rule rule;

    context->view->work_left -= OFFER_WORK;
    if (!path_rule_for_start(path, here, &rule))
        return;

    const struct evidence evidence = check(context, rule);

    if (!evidence.fits)
        return;
    if (is_jump) {
        /* A tail call follows an epilogue; a jump table does not. */
        if (evidence.aligned)
            offer(analysis, rule, path->shrank ? CERTAIN : LIKELY);
    } else if (!same_value(slot, path->call_rsp) || evidence.aligned) {
        offer(analysis, rule, CERTAIN);
    } else if (!path->grew) {
        /* Perhaps the call never returns, and the path fell into the next function. */
        offer(analysis, rule, DOUBTFUL);
    }
}

/* The path has come from a possible start of the function to the PC, or to a jump table. */
static void offer_replay(struct analysis *analysis, struct analysis_context *context, bool arrived)
{
    struct rule rule;

    if (!path_rule_for_end(&analysis->path, analysis->interrupted && arrived, &rule))
        return;

    const struct evidence evidence = check(context, rule);

    if (!evidence.fits)
        return;
    if (evidence.callee == analysis->scan.at)
        offer(analysis, rule, arrived ? CERTAIN : LIKELY);
    else if (evidence.aligned && analysis->saw_prologue && analysis->start_kind == START_AFTER_END)
        offer(analysis, rule, arrived && !evidence.callee ? CERTAIN : LIKELY);
    else if (evidence.aligned && analysis->saw_prologue && arrived && !evidence.callee)
        offer(analysis, rule, DOUBTFUL);
}

/* ADD RSP, LEA RSP from rbp, a POP, LEAVE or RET. A function may have just one such way out. */
static bool begins_epilogue(const uint8_t *code)
{
    const int32_t start = load_int32(code) & 0xFFFFFF;

    return start == 0xC48348 || start == 0xC48148 || start == 0x658D48 || (*code & 0xF8) == 0x58 ||
           *code == 0xC9 || *code == 0xC3;
}

/* `next` is the code after the branch. */
static void fork_path(struct analysis *analysis, uint64_t target, const uint8_t *next)
{
    struct path *path = &analysis->path;
    const bool leads_on =
        analysis->phase == PHASE_FORWARD
            ? target > path->pc && target - path->pc < COLD_DISTANCE && !begins_epilogue(next)
            : target > path->pc && target <= analysis->pc;

    if (leads_on) {
        try_next(analysis, path->pc);
        path->pc = target;
    } else if (analysis->phase == PHASE_FORWARD &&
               target - path->pc + COLD_DISTANCE >= 2 * (uint64_t)COLD_DISTANCE) {
        try_last(analysis, target);
    } else {
        try_next(analysis, target);
    }
}

/* The instruction at the path's PC, or NULL. Near the end of readable code it is a padded copy. */
static const uint8_t *fetch(struct space_view *view, uint64_t pc, uint8_t copy[DECODE_READ_BYTES])
{
    if (space_just_read(view, pc, DECODE_READ_BYTES) || space_has_code(view, pc, DECODE_READ_BYTES))
        return (const uint8_t *)pc;
    if (!space_has_code(view, pc, 1))
        return NULL;
    view->work_left -= PADDING_WORK;
    for (uint64_t i = 0; i < DECODE_READ_BYTES; i++)
        copy[i] = i < view->readable.end - pc ? ((const uint8_t *)pc)[i] : 0;
    return copy;
}

/* Whether the path ends before its next instruction. */
static bool reaches_goal(struct analysis *analysis, struct analysis_context *context)
{
    const struct path *path = &analysis->path;

    if (analysis->phase == PHASE_REPLAY) {
        analysis->saw_prologue |= path->grew;
        if (path->pc == analysis->pc) {
            offer_replay(analysis, context, true);
            return true;
        }
        return path->pc < analysis->scan.at || path->pc > analysis->pc + REPLAY_REACH ||
               (!analysis->saw_prologue && analysis->steps > PROLOGUE_REACH / 2);
    }

    const struct cached_rule *known =
        rule_cache_match(context->cache, path->pc, rule_key(path->pc, !path->after_call, true));

    if (!known)
        return false;
    offer_forward(analysis, context, known->rule, false);
    return analysis->confidence == CERTAIN;
}

/* Follows the path to its next turn, or as far as the work lasts. Returns whether it goes on. */
static bool step(struct analysis *analysis, struct analysis_context *context)
{
    const bool forward = analysis->phase == PHASE_FORWARD;
    struct path *path = &analysis->path;
    struct space_view *view = context->view;
    uint8_t copy[DECODE_READ_BYTES];
    const uint8_t *code;
    uint64_t pc, target;
    enum flow flow;

    do {
        pc = path->pc;
        view->work_left -= STEP_WORK;
        code = fetch(view, pc, copy);
        if (!code || reaches_goal(analysis, context))
            return false;
        flow = path_step(path, code, &target);
    } while (flow == FLOW_ON && view->work_left > 0 && ++analysis->steps < MOST_STEPS);

    struct rule here = {.base = RSP};

    switch (flow) {
    case FLOW_ON:
        return true;
    case FLOW_CALL:
        return forward || analysis->saw_prologue || path->pc == analysis->pc;
    case FLOW_PADDING:
        if (!analysis->waiting_count || analysis->waiting_count == WAITING_PATHS)
            return true;
        context->view->work_left -= FORK_WORK;
        try_last(analysis, path->pc);
        return false;
    case FLOW_BRANCH:
    case FLOW_JUMP:
        if (!first_visit(analysis, path->pc))
            return false;
        context->view->work_left -= FORK_WORK;
        if (flow == FLOW_BRANCH)
            fork_path(analysis, target, code + (path->pc - pc));
        else
            path->pc = target;
        return true;
    case FLOW_INTERRUPT_RETURN:
        here.kind = RULE_INTERRUPT;
        /* fall through */
    case FLOW_RETURN:
    case FLOW_INDIRECT_JUMP:
        if (forward)
            offer_forward(analysis, context, here, flow == FLOW_INDIRECT_JUMP);
        else if (flow == FLOW_INDIRECT_JUMP && !path->shrank)
            offer_replay(analysis, context, false);
        return false;
    default:
        return false;
    }
}

/* Returns whether the analysis is over. */
static bool end_search(struct analysis *analysis)
{
    analysis->earlier_steps += analysis->steps;
    if (analysis->phase == PHASE_FORWARD) {
        if (analysis->confidence >= LIKELY)
            return true;
        start_scan_begin(&analysis->scan, analysis->pc);
    } else if (analysis->saw_prologue) {
        analysis->failed_starts +=
            analysis->confidence >= LIKELY ? MOST_FAILED_STARTS / STARTS_TRIED_PAST_A_GUESS : 1;
    }
    analysis->phase = PHASE_SCAN;
    return analysis->failed_starts > MOST_FAILED_STARTS ||
           analysis->earlier_steps > MOST_STEPS_IN_ALL;
}

bool analysis_run(struct analysis *analysis, struct analysis_context *context)
{
    while (analysis->confidence != CERTAIN) {
        if (context->view->work_left <= 0)
            return false;
        if (analysis->phase == PHASE_SCAN) {
            const uint64_t before = analysis->scan.at;

            analysis->start_kind = start_scan_next(&analysis->scan, context->view);
            context->view->work_left -=
                SCAN_WORK + SCAN_BYTE_WORK * (int32_t)(before - analysis->scan.at);
            if (analysis->start_kind == START_NO_MORE)
                break;
            if (analysis->start_kind != START_NOT_YET) {
                context->view->work_left -= START_WORK;
                begin_search(analysis, PHASE_REPLAY, analysis->scan.at);
                analysis->saw_prologue = false;
            }
        } else if (analysis->has_path) {
            analysis->has_path = step(analysis, context) && ++analysis->steps < MOST_STEPS;
        } else if (analysis->waiting_count && analysis->steps < MOST_STEPS) {
            context->view->work_left -= RESUME_WORK;
            copy_path(&analysis->path, waiting_at(analysis, --analysis->waiting_count));
            analysis->has_path = true;
        } else if (end_search(analysis)) {
            break;
        }
    }
    return true;
}
