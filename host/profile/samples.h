/* The path that every sample takes. */
#ifndef HOST_PROFILE_SAMPLES_H
#define HOST_PROFILE_SAMPLES_H

#include "host/profile/state.h"

/* False if it was left out. */
bool add_sample(struct profile *profile, const struct pmclog_callchain *record);

#endif
