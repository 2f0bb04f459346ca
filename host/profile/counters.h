/* From a log's pmcids to the profile's counters and events. */
#ifndef HOST_PROFILE_COUNTERS_H
#define HOST_PROFILE_COUNTERS_H

#include "host/profile/state.h"

void add_allocation(struct profile *profile, const struct pmclog_allocate *record);

/* An undeclared counter gets a name from its pmcid. PROFILE_NONE past the limit. */
uint32_t counter_of(struct profile *profile, uint32_t pmcid);

#endif
