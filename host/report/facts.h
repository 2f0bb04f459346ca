/* What a reader must know before trusting a profile, in words that every report shares. */
#ifndef HOST_REPORT_FACTS_H
#define HOST_REPORT_FACTS_H

#include "host/report/ranking.h"

/* Each returns one escaped line, which the caller frees. */

/* "time from the timer, a sample every 50.0 us" */
char *describe_event(const struct profile_event *event);

/* "20000 taken, 0 dropped, 12 unresolved (0.1%)", and any other losses. */
char *describe_samples(const struct profile_quality *quality);

/* "8.12 s on 2 CPUs, until ExitBootServices" */
char *describe_run(const struct profile *profile);

/* Which images need symbols and how to supply them; NULL if that would change little. */
char *describe_missing_symbols(const struct profile *profile, const struct ranking *ranking);

#endif
