/* Every sample with its time, over a tree of the distinct call paths. All zeros is an empty one. */
#ifndef HOST_REPORT_TIMELINE_H
#define HOST_REPORT_TIMELINE_H

#include "host/report/selection.h"
#include "host/util/array.h"

struct timeline {
    ARRAY(struct timed_sample {
        uint64_t tsc, cost;
        uint32_t stack, log;
    })
    samples;
    ARRAY(struct path_node {
        uint32_t parent; /* PROFILE_NONE at the root; always an earlier node */
        uint32_t function;
    })
    nodes;
    ARRAY(uint32_t) node_of_stack; /* PROFILE_NONE if the stack is not selected */

    /* In milliseconds, or without a calibrated clock in millions of ticks. */
    ARRAY(double) log_starts; /* merged logs follow each other */
    double duration;
    bool is_calibrated;
    const struct profile *profile;
};

/* For a plugin whose state starts with a timeline. */
void timeline_process(struct report *report, const struct profile_sample *sample);
void timeline_shutdown(struct report *report);

void timeline_build(struct timeline *timeline, const struct selection *selection);

double timeline_time(const struct timeline *timeline, uint32_t log, uint64_t tsc);

#endif
