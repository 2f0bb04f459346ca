/* Each event's count on each CPU, with totals and ratios. */
#ifndef HOST_REPORT_COUNTS_H
#define HOST_REPORT_COUNTS_H

#include "format/extension.h"
#include "host/profile/profile.h"
#include "host/util/output.h"

struct count_table {
    const char *names[MAX_EVENTS];
    size_t event_count, cpu_count;
    uint64_t values[MAX_CPUS][MAX_EVENTS];
    double seconds; /* negative if unknown */
    bool emulated;
};

/*
 * Follows the readings that arrive in a profile. The agent sends each interval's in order, so a
 * round is whole with the last event of the last CPU.
 */
struct count_rounds {
    const struct profile *profile;
    size_t readings_seen;
    bool is_open, is_final;
    struct count_table total, last; /* the second is the total one round earlier */
};

/* After each record, and with NULL at the end. Returns whether a round has just become whole. */
bool count_rounds_advance(struct count_rounds *rounds, const struct pmclog_header *record);

/* What was counted in the round that has just become whole. It also starts the next. */
void count_rounds_take(struct count_rounds *rounds, struct count_table *change);

void count_table_write(struct output *out, const struct count_table *table);
void count_table_write_json(struct output *out, const struct count_table *table, bool is_final);

#endif
