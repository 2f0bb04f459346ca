#include "host/report/selection.h"

#include "host/util/diag.h"
#include "host/util/memory.h"

struct selection select_event(const struct report *report, uint32_t event)
{
    return (struct selection){
        .profile = report->profile,
        .event = event,
        .cpu = EVERY_CPU,
        .max_depth = report->options->max_depth,
    };
}

static uint32_t next_sampled_event(const struct profile *profile, uint32_t from)
{
    for (uint32_t event = from; event < profile->event_count; event++) {
        if (profile->events[event].total.samples)
            return event;
    }
    return PROFILE_NONE;
}

uint32_t first_sampled_event(const struct profile *profile)
{
    return next_sampled_event(profile, 0);
}

struct selection select_only_event(const struct report *report)
{
    const struct profile *profile = report->profile;
    uint32_t event = first_sampled_event(profile);
    uint32_t other = event == PROFILE_NONE ? event : next_sampled_event(profile, event + 1);

    if (other != PROFILE_NONE)
        diag_note("the %s format holds one event, here %s; -e %s gives the next",
                  report->plugin->format, profile->events[event].name, profile->events[other].name);
    return select_event(report, event);
}

size_t selection_functions(const struct selection *selection, const struct profile_stack *stack,
                           uint32_t functions[PROFILE_MAX_FRAMES])
{
    if (stack->event != selection->event ||
        (selection->cpu != EVERY_CPU && stack->cpu != selection->cpu))
        return 0;

    size_t count = profile_stack_functions(selection->profile, stack, functions);
    size_t limit = PROFILE_MAX_FRAMES - 2; /* leaves room for both pseudo functions */
    if (selection->max_depth)
        limit = MIN(limit, selection->max_depth);
    if (count > limit) {
        functions[limit] = PROFILE_CUT;
        count = limit + 1;
    }
    if ((stack->flags & PROFILE_STACK_HALTED) && !selection->hide_halted) {
        memmove(functions + 1, functions, count++ * sizeof(*functions));
        functions[0] = PROFILE_HALTED;
    }
    return count;
}

size_t selection_frames(void *context, const struct profile_stack *stack, uint32_t *functions)
{
    return selection_functions(context, stack, functions);
}

const char *function_image_name(const struct profile *profile, uint32_t function)
{
    uint32_t image = profile->functions[function].image;

    return image == PROFILE_NONE ? "" : profile->images[image].name;
}

const char *report_title(const struct report *report)
{
    if (report->options->title)
        return report->options->title;
    return report->profile->log_count ? lbasename(report->profile->logs[0].name) : "pmckit";
}
