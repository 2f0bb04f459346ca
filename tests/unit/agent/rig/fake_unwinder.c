/*
 * An unwinder whose stacks are a pc and then 2, 3, 4 and 5. Like the real one, it keeps a rule for
 * a module that it has met, and reads that module's code in later walks until it is told to forget.
 */
#include "tests/unit/agent/rig/fake_machine.h"
#include "tests/unit/agent/rig/races.h"

enum {
    FRAMES_BEFORE_RUNNING_OUT = 2
};

/* Where it keeps the address that its rule is for, or 0. */
static uint64_t *use_rule(struct unwinder *unwinder)
{
    uint64_t *rule = &unwinder->view.readable.start;

    races_access(rule, sizeof *rule, ACCESS_WRITE);
    return rule;
}

void unwinder_init(struct unwinder *unwinder, const struct unwind_space *space, void *cache,
                   size_t cache_size)
{
    static struct rule_set no_rules; /* so that unwind() leaves every walk to unwind_callers() */

    EXPECT(space && cache && cache_size);
    unwinder->cache = (struct rule_cache){.sets = &no_rules};
    unwinder->work_limit = UNWIND_SAMPLE_WORK;
}

void unwinder_forget(struct unwinder *unwinder, struct address_range range)
{
    uint64_t *rule = use_rule(unwinder);

    if (*rule >= range.start && *rule < range.end)
        *rule = 0;
}

static uint64_t *add_callers(uint64_t *frames, const uint64_t *limit, uint64_t first, uint64_t last)
{
    for (uint64_t caller = first; caller <= last && frames < limit; caller++) {
        races_access(frames, sizeof *frames, ACCESS_WRITE);
        *frames++ = caller;
    }
    return frames;
}

struct unwind_result unwind_callers(struct unwinder *unwinder, const uint64_t *registers,
                                    uint64_t first_slot, uint64_t *frames, const uint64_t *limit)
{
    const uint64_t pc = *frames, offset = pc - (uintptr_t)fake_code,
                   place = offset % FAKE_CODE_BYTES;
    uint64_t *rule = use_rule(unwinder);

    (void)registers, (void)first_slot;
    fake.now += fake.walk_ticks;
    if (offset / FAKE_CODE_BYTES == MODULE)
        *rule = pc;
    if (*rule)
        races_access((const void *)*rule, 1, ACCESS_READ);
    unwinder->stopped_at.pc = pc;
    unwinder->new_call_count = 1;
    unwinder->new_calls[0] = (struct extension_call_target){2, pc};
    if (place == IN_HARD_CODE)
        return (struct unwind_result){add_callers(frames + 1, limit, 2, FRAMES_BEFORE_RUNNING_OUT),
                                      (uint32_t)PMCLOG_SAMPLE_CUT | UNWIND_RAN_OUT |
                                          UNWIND_SAW_NEW_CODE};
    return (struct unwind_result){add_callers(frames + 1, limit, 2, FAKE_FRAMES),
                                  place == IN_NEW_CODE ? UNWIND_SAW_NEW_CODE : 0};
}

size_t unwind_saved_size(const struct unwinder *unwinder)
{
    (void)unwinder;
    return sizeof(struct saved_walk);
}

void unwind_save(const struct unwinder *unwinder, struct saved_walk *saved)
{
    saved->frame.pc = unwinder->stopped_at.pc;
    saved->frame.rsp = FRAMES_BEFORE_RUNNING_OUT + 1;
}

/* Each further frame takes a whole NMI's work. */
struct unwind_result unwind_resume(struct unwinder *unwinder, struct saved_walk *saved,
                                   uint64_t *frames, const uint64_t *limit)
{
    use_rule(unwinder);
    races_access((const void *)saved->frame.pc, 1, ACCESS_READ);
    unwinder->work_left = unwinder->work_limit;
    for (; saved->frame.rsp <= FAKE_FRAMES; saved->frame.rsp++) {
        if (unwinder->work_left <= 0)
            return (struct unwind_result){frames, (uint32_t)PMCLOG_SAMPLE_CUT | UNWIND_RAN_OUT};
        unwinder->work_left -= UNWIND_SAMPLE_WORK;
        frames = add_callers(frames, limit, saved->frame.rsp, saved->frame.rsp);
    }
    return (struct unwind_result){frames, 0};
}
