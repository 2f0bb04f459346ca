#include "host/report/timeline.h"

#include "host/util/map.h"

void timeline_process(struct report *report, const struct profile_sample *sample)
{
    struct timeline *timeline = report->state;

    array_push(&timeline->samples,
               (struct timed_sample){sample->tsc, sample->cost, sample->stack, sample->log});
}

void timeline_shutdown(struct report *report)
{
    struct timeline *timeline = report->state;

    array_free(&timeline->samples);
    array_free(&timeline->nodes);
    array_free(&timeline->node_of_stack);
}

void timeline_build(struct timeline *timeline, const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    uint32_t functions[PROFILE_MAX_FRAMES];
    struct map children = {0};

    for (size_t i = 0; i < profile->stack_count; i++) {
        uint32_t node = PROFILE_NONE;

        for (size_t level = selection_functions(selection, profile->stacks[i], functions);
             level--;) {
            uint64_t *child = map_slot(&children, map_pair(node, functions[level]));

            if (!*child) {
                array_push(&timeline->nodes, (struct path_node){node, functions[level]});
                *child = timeline->nodes.count;
            }
            node = (uint32_t)*child - 1;
        }
        array_push(&timeline->node_of_stack, node);
    }
    map_free(&children);
}

bool timeline_is_calibrated(const struct profile *profile)
{
    for (size_t i = 0; i < profile->log_count; i++) {
        if (!profile->logs[i].tsc_hz)
            return false;
    }
    return true;
}

double timeline_time(const struct profile *profile, uint32_t log, uint64_t tsc)
{
    bool calibrated = timeline_is_calibrated(profile);
    double time = 0;

    for (uint32_t i = 0; i <= log; i++) {
        const struct profile_log *part = &profile->logs[i];
        uint64_t end = MIN(i < log ? part->last_tsc : tsc, part->last_tsc);

        time += (double)(MAX(end, part->first_tsc) - part->first_tsc) /
                (calibrated ? (double)part->tsc_hz / 1e3 : 1e6);
    }
    return time;
}
