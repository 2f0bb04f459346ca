/* Decides whether a profile is good enough to act on. `run` and `diff` fail when it is not. */
#ifndef HOST_REPORT_GATE_H
#define HOST_REPORT_GATE_H

#include "host/profile/profile.h"

/* The shares are in percent; 100 turns a check off. */
struct quality_limits {
    uint64_t min_samples;
    bool allow_unclosed;
    double max_lost;       /* dropped in the agent or lost on the link, of those taken */
    double max_unresolved; /* with no function name, of those kept */
    double max_cut;        /* of those kept */
};

/* Losses come in bursts, so losing N% of the samples can move a share by N points. */
/* clang-format off */
#define QUALITY_LIMITS_DEFAULT \
    {.min_samples = 1, .max_lost = 2, .max_unresolved = 100, .max_cut = 100}
/* clang-format on */

/* Returns 0, or EX_FAILED after a message for each limit that the profile breaks. */
int quality_gate(const struct profile *profile, const struct quality_limits *limits);

/* False, after a message, if a run crashed, failed, was reset, timed out or was interrupted. */
bool runs_ended_well(const struct profile *profile);

#endif
