/* The stacks that one table or graph is made from, and the frames that it shows of each. */
#ifndef HOST_REPORT_SELECTION_H
#define HOST_REPORT_SELECTION_H

#include "host/report/plugin.h"

#define EVERY_CPU PROFILE_NONE

struct selection {
    const struct profile *profile;
    uint32_t event;
    uint32_t cpu;     /* one CPU needs PROFILE_BY_CPU */
    size_t max_depth; /* 0 for all; a stack that is shortened counts as cut */
    bool hide_halted; /* otherwise a halted CPU's stack ends in PROFILE_HALTED */
};

/* Every CPU's stacks of one event. */
struct selection select_event(const struct report *report, uint32_t event);

/* The first event that has samples, or PROFILE_NONE. */
uint32_t first_sampled_event(const struct profile *profile);

/* For a format that holds one event: the first, with a note if that leaves others out. */
struct selection select_only_event(const struct report *report);

/* The functions of a stack, leaf first. Returns how many: 0 if the stack is not selected. */
size_t selection_functions(const struct selection *selection, const struct profile_stack *stack,
                           uint32_t functions[PROFILE_MAX_FRAMES]);

/* The same, as the `frames` of a tree_walk whose context starts with a struct selection. */
size_t selection_frames(void *context, const struct profile_stack *stack, uint32_t *functions);

/*
 * The agent may change its period during a run, and then samples are not worth the same. This is a
 * count in samples of the event's mean period: with a steady period, the plain count.
 */
static inline uint64_t mean_samples(const struct profile *profile, uint32_t event,
                                    struct profile_count count)
{
    struct profile_count total = profile->events[event].total;

    if (!profile->logs[0].from_agent || !total.cost)
        return count.samples;
    return (uint64_t)(((__uint128_t)count.cost * total.samples + total.cost / 2) / total.cost);
}

/*
 * The same for the next of several parts, of which `earlier` is the sum so far. Rounding the
 * running sum makes the parts add up to their whole, and keeps each within one sample.
 */
static inline uint64_t next_mean_samples(const struct profile *profile, uint32_t event,
                                         struct profile_count *earlier, struct profile_count part)
{
    const uint64_t before = mean_samples(profile, event, *earlier);

    count_add(earlier, part);
    return mean_samples(profile, event, *earlier) - before;
}

/* The name of a function's image; "" for a pseudo function. */
const char *function_image_name(const struct profile *profile, uint32_t function);

/* --title, or else the name of the first log. */
const char *report_title(const struct report *report);

#endif
