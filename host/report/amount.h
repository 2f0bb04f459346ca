/* Costs, times and shares as people read them. */
#ifndef HOST_REPORT_AMOUNT_H
#define HOST_REPORT_AMOUNT_H

#include "host/profile/profile.h"

/* Returned by value, so that several can be the arguments of one printf. */
struct amount {
    char text[40];
};

static inline double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* Three significant digits: "1.25 s", "830 us", "42.0 M", "17". */
struct amount amount_of_cost(double cost, enum profile_unit unit);

/* The same with a sign. */
struct amount amount_of_change(double change, enum profile_unit unit);

/* A time if the log has a calibrated clock, and otherwise "1.25 G ticks". */
struct amount amount_of_ticks(uint64_t ticks, uint64_t tsc_hz);

/* "12.3%" */
struct amount amount_of_share(uint64_t part, uint64_t whole);

/* For a column heading: "Time", "Events" or "Samples". */
const char *unit_heading(enum profile_unit unit);

/* For programs: "nanoseconds", "events" or "samples". */
const char *unit_name(enum profile_unit unit);

#endif
