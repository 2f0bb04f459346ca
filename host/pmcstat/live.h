/* pmcstat with a target that runs: the counting columns, the records of -E, the log of -O, and -T.
 */
#ifndef HOST_PMCSTAT_LIVE_H
#define HOST_PMCSTAT_LIVE_H

#include "host/pmcstat/flags.h"

/* Adds the target's records to the profile until it ends. Returns the exit status. */
int live_run(struct pmcstat_flags *flags, struct output *print_stream, struct profile *profile);

/* Keeps the samples of -P to the processes that -t and -d choose. Its context is the flags. */
filter_test live_keeps;

#endif
