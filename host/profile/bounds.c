#include "host/profile/bounds.h"

#include "host/util/diag.h"

void note_limit(struct profile *profile, enum limit limit)
{
    static const struct {
        unsigned most;
        const char *things;
    } limits[] = {
        [LIMIT_CPUS] = {PROFILE_MAX_CPUS, "CPUs"},
        [LIMIT_EVENTS] = {PROFILE_MAX_EVENTS, "events"},
        [LIMIT_COUNTERS] = {PROFILE_MAX_COUNTERS, "counters"},
        [LIMIT_IMAGES] = {PROFILE_MAX_IMAGES, "distinct images"},
        [LIMIT_MAPPINGS] = {PROFILE_MAX_MAPPINGS, "images mapped at once"},
        [LIMIT_COST] = {PROFILE_COST_BITS, "bits for the total of an event"},
    };

    if (!(profile->state->limits_passed >> limit & 1))
        diag_note("%s: goes past the limit of %u %s, so those records are left out",
                  current_log(profile)->name, limits[limit].most, limits[limit].things);
    profile->state->limits_passed |= 1U << limit;
}
