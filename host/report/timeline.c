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
    array_free(&timeline->log_starts);
}

double timeline_time(const struct timeline *timeline, uint32_t log, uint64_t tsc)
{
    const struct profile_log *part = &timeline->profile->logs[log];
    uint64_t ticks = MAX(MIN(tsc, part->last_tsc), part->first_tsc) - part->first_tsc;

    return timeline->log_starts.items[log] +
           (double)ticks / (timeline->is_calibrated ? (double)part->tsc_hz / 1e3 : 1e6);
}

static void line_up_logs(struct timeline *timeline, const struct profile *profile)
{
    timeline->profile = profile;
    timeline->is_calibrated = true;
    for (size_t log = 0; log < profile->log_count; log++)
        timeline->is_calibrated &= profile->logs[log].tsc_hz != 0;
    for (uint32_t log = 0; log < profile->log_count; log++) {
        array_push(&timeline->log_starts, timeline->duration);
        timeline->duration = timeline_time(timeline, log, UINT64_MAX);
    }
}

void timeline_build(struct timeline *timeline, const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    uint32_t functions[PROFILE_MAX_FRAMES];
    struct map children = {0};

    line_up_logs(timeline, profile);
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
