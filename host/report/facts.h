/* What a reader must know before trusting a profile, in words that every report shares. */
#ifndef HOST_REPORT_FACTS_H
#define HOST_REPORT_FACTS_H

#include "host/report/ranking.h"
#include "host/util/json.h"

/* Each returns one escaped line, which the caller frees. */

/* "time from the timer, a sample every 50.0 us" */
char *describe_event(const struct profile_event *event);

/* "20000 taken, 0 dropped, 12 unresolved (0.1%)", and any other losses. */
char *describe_samples(const struct profile_quality *quality);

/* "boot.pmclog", or "boot.pmclog, run 2" if the file has several. */
char *describe_log(const struct profile *profile, const struct profile_log *log);

/* Which images need symbols and how to supply them; NULL if that would change little. */
char *describe_missing_symbols(const struct profile *profile, const struct ranking *ranking);

/* Escaped lines. */
typedef ARRAY(char *) text_list;

void text_list_free(text_list *lines);

/*
 * "8.12 s on 2 CPUs, until ExitBootServices". With several runs a line for each follows; with very
 * many, only for the first that failed.
 */
text_list describe_runs(const struct profile *profile);

/* The same lines, each after `prefix`. */
void write_runs(struct output *out, const struct profile *profile, const char *prefix);

/* Every run, as the list that docs/manual/reports.md describes. */
void write_runs_json(struct json *json, const char *key, const struct profile *profile);

/* "boot.pmclog: the target timed out", for those of the same runs whose log says how they ended. */
text_list describe_endings(const struct profile *profile, bool only_bad);

/* The same on standard error, for an output that has no place for them. */
void note_endings(const struct profile *profile, bool only_bad);

#endif
