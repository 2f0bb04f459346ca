/* What pmcstat prints while a target runs: the counting columns, and the records of -E. */
#ifndef HOST_PMCSTAT_LIVE_H
#define HOST_PMCSTAT_LIVE_H

#include "host/log/printer.h"
#include "host/pmcstat/flags.h"
#include "host/report/counts.h"

struct live {
    struct pmcstat_flags *flags;
    struct collection *collection;
    struct printer printer;
    bool dumps; /* no log and no report is asked for, so records are printed */
    struct count_rounds rounds;
    size_t rows;
};

/* Adds what the flags ask of the agent to their request. */
void live_prepare(struct pmcstat_flags *flags);

/* Keeps the samples of -P to the processes that -t and -d choose. */
filter_test live_keeps;

/* For struct collection. NULL says that the log has ended. */
void live_on_record(void *context, const struct pmclog_header *record);

#endif
