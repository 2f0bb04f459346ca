/* pmcstat(8)'s command line. */
#ifndef HOST_PMCSTAT_FLAGS_H
#define HOST_PMCSTAT_FLAGS_H

#include <limits.h>

#include "host/commands/common/profile_options.h"
#include "host/report/runner.h"
#include "host/top/top.h"
#include "host/util/file_ledger.h"
#include "host/util/map.h"

struct pmcstat_flags {
    unsigned given[CHAR_MAX + 1];     /* how often each letter was */
    const char *values[CHAR_MAX + 1]; /* its last argument */
    char last_mode;                   /* of G, F, g, m, a and T */
    int verbosity;

    struct report_options report;
    struct top_options top;
    struct target_request request;
    struct profile_settings profile;
    struct file_ledger files;
    struct error *error;
    struct word_list targets;   /* -t */
    struct map thread_verdicts; /* of -t, by thread: see live_keeps() */
    char interval_option[48];   /* -w, for the agent */

    /* For each of the request's events. */
    struct event_flags_given {
        bool per_process, cumulative;
    } events[MAX_REQUESTED_EVENTS];
};

/* Fails with EX_USAGE for a bad flag, and for each combination that pmcstat refuses. */
bool pmcstat_parse(struct pmcstat_flags *flags, int argc, char **argv, struct error *error);

/* Also after a failure. */
void pmcstat_flags_free(struct pmcstat_flags *flags);

/* Whether any of these letters was given. */
bool pmcstat_has(const struct pmcstat_flags *flags, const char *letters);

#endif
