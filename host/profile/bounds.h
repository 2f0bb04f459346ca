/* The limits of a profile, which keep any log within bounded time and memory. */
#ifndef HOST_PROFILE_BOUNDS_H
#define HOST_PROFILE_BOUNDS_H

#include "host/profile/state.h"

enum limit {
    LIMIT_CPUS,
    LIMIT_EVENTS,
    LIMIT_COUNTERS,
    LIMIT_IMAGES,
    LIMIT_MAPPINGS,
    LIMIT_COST,
};

/* Says once for each log why records are being left out. */
void note_limit(struct profile *profile, enum limit limit);

#endif
