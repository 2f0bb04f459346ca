#include "host/report/amount.h"

#include <math.h>
#include <stdio.h>

static const char *const time_suffixes[] = {" ns", " us", " ms", " s", NULL};
static const char *const count_suffixes[] = {"", " k", " M", " G", " T", " P", " E", NULL};

static struct amount scaled(const char *sign, double value, const char *const *suffixes,
                            const char *noun)
{
    struct amount amount;
    size_t step = 0;

    for (; value >= 999.5 && suffixes[step + 1]; step++)
        value /= 1000;

    int decimals = !step || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    snprintf(amount.text, sizeof(amount.text), "%s%.*f%s%s", sign, decimals, value, suffixes[step],
             noun);
    return amount;
}

static const char *const *suffixes_for(enum profile_unit unit)
{
    return unit == PROFILE_UNIT_NANOSECONDS ? time_suffixes : count_suffixes;
}

struct amount amount_of_cost(double cost, enum profile_unit unit)
{
    return cost > 0 ? scaled("", cost, suffixes_for(unit), "") : (struct amount){"0"};
}

struct amount amount_of_change(double change, enum profile_unit unit)
{
    if (fabs(change) < 0.5)
        return (struct amount){"0"};
    return scaled(change < 0 ? "-" : "+", fabs(change), suffixes_for(unit), "");
}

struct amount amount_of_ticks(uint64_t ticks, uint64_t tsc_hz)
{
    if (!tsc_hz)
        return scaled("", (double)ticks, count_suffixes, " ticks");
    return scaled("", 1e9 * (double)ticks / (double)tsc_hz, time_suffixes, "");
}

struct amount amount_of_share(uint64_t part, uint64_t whole)
{
    struct amount amount;

    snprintf(amount.text, sizeof(amount.text), "%.1f%%", percent(part, whole));
    return amount;
}

const char *unit_heading(enum profile_unit unit)
{
    static const char *const headings[] = {
        [PROFILE_UNIT_SAMPLES] = "Samples",
        [PROFILE_UNIT_EVENTS] = "Events",
        [PROFILE_UNIT_NANOSECONDS] = "Time",
    };

    return headings[unit];
}

const char *unit_name(enum profile_unit unit)
{
    static const char *const names[] = {
        [PROFILE_UNIT_SAMPLES] = "samples",
        [PROFILE_UNIT_EVENTS] = "events",
        [PROFILE_UNIT_NANOSECONDS] = "nanoseconds",
    };

    return names[unit];
}
