/* pmcstat's CONVERSION STATISTICS. What each figure counts depends on the mode. */
#ifndef HOST_PMCSTAT_STATISTICS_H
#define HOST_PMCSTAT_STATISTICS_H

#include "host/profile/profile.h"
#include "host/util/array.h"
#include "host/util/output.h"

struct statistics {
    struct profile *profile;
    char mode; /* the flag's letter */
    uint64_t nameless_callers;
    ARRAY(uint8_t) return_addresses; /* by location: whether the address after it has a name */
};

void statistics_begin(struct statistics *statistics, struct profile *profile, char mode);

/* Also frees them. */
void statistics_write(struct statistics *statistics, struct output *out, int verbosity);

#endif
