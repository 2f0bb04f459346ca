#include "host/report/counts.h"

#include <inttypes.h>
#include <math.h>

#include "format/event_spec.h"
#include "host/util/escape.h"
#include "host/util/json.h"
#include "host/util/memory.h"

static const struct ratio {
    enum event_kind part, whole;
    const char *key, *words;
    double scale;
} ratios[] = {
    {EVENT_INSTRUCTIONS, EVENT_CYCLES, "instructions_per_cycle", " instructions per cycle", 1},
    {EVENT_BRANCH_MISSES, EVENT_BRANCHES, "branch_miss_percent", "% of branches missed", 100},
    {EVENT_CACHE_MISSES, EVENT_CACHE_REFERENCES, "cache_miss_percent",
     "% of cache references missed", 100},
};

bool count_rounds_advance(struct count_rounds *rounds, const struct pmclog_header *record)
{
    const struct profile *profile = rounds->profile;
    struct count_table *total = &rounds->total;

    if (rounds->readings_seen == profile->reading_count) {
        bool ends = rounds->is_open && (!record || record->type == PMCLOG_CLOSE);

        rounds->is_open &= !ends;
        return ends;
    }

    const struct profile_reading *reading = &profile->readings[rounds->readings_seen++];
    const struct profile_log *log = &profile->logs[reading->log];

    if (reading->event >= MAX_EVENTS)
        return false;
    total->event_count = MIN(profile->event_count, (size_t)MAX_EVENTS);
    total->cpu_count =
        MAX(MIN(profile->cpu_count, (uint32_t)MAX_CPUS), reading->final ? 0 : profile->cpu_limit);
    for (size_t event = 0; event < total->event_count; event++)
        total->names[event] = profile->events[event].name;
    total->values[reading->cpu][reading->event] = reading->value;
    total->seconds =
        log->tsc_hz ? (double)(reading->tsc - log->first_tsc) / (double)log->tsc_hz : -1;
    total->emulated = profile->events[reading->event].emulated;
    rounds->is_final = reading->final;
    rounds->is_open = reading->final || reading->event + 1 != total->event_count ||
                      reading->cpu + 1 != total->cpu_count;
    return !rounds->is_open;
}

void count_rounds_take(struct count_rounds *rounds, struct count_table *change)
{
    *change = rounds->total;
    for (size_t cpu = 0; cpu < change->cpu_count; cpu++) {
        for (size_t event = 0; event < change->event_count; event++)
            change->values[cpu][event] -= rounds->last.values[cpu][event];
    }
    rounds->last = rounds->total;
}

static uint64_t total_of(const struct count_table *table, size_t event)
{
    uint64_t total = 0;

    for (size_t cpu = 0; cpu < table->cpu_count; cpu++)
        total += table->values[cpu][event];
    return total;
}

/* False unless both of the ratio's events were counted in every ring. */
static bool work_out(const struct count_table *table, const struct ratio *ratio, double *value)
{
    double part = -1, whole = 0;
    struct event_spec spec;

    for (size_t event = 0; event < table->event_count; event++) {
        if (event_spec_parse(&spec, table->names[event], strlen(table->names[event])) ||
            spec.modifiers != SELECT_RINGS)
            continue;
        part = spec.kind == ratio->part ? (double)total_of(table, event) : part;
        whole = spec.kind == ratio->whole ? (double)total_of(table, event) : whole;
    }
    *value = whole > 0 ? ratio->scale * part / whole : 0;
    return part >= 0 && whole > 0;
}

static int column_width(const char *name)
{
    return (int)MAX(strlen(name), 14U) + 2;
}

void count_table_write(struct output *out, const struct count_table *table)
{
    double value;

    output_text(out, "  CPU");
    for (size_t event = 0; event < table->event_count; event++) {
        output_repeat(out, ' ',
                      (size_t)column_width(table->names[event]) - strlen(table->names[event]));
        output_escaped(out, table->names[event], ESCAPE_TEXT);
    }
    for (size_t cpu = 0; cpu < table->cpu_count + (table->cpu_count > 1); cpu++) {
        if (cpu < table->cpu_count)
            output_printf(out, "\n%5zu", cpu);
        else
            output_text(out, "\ntotal");
        for (size_t event = 0; event < table->event_count; event++)
            output_printf(out, "%*" PRIu64, column_width(table->names[event]),
                          cpu < table->cpu_count ? table->values[cpu][event]
                                                 : total_of(table, event));
    }
    output_text(out, "\n\n");
    for (size_t i = 0; i < ARRAY_SIZE(ratios); i++) {
        if (work_out(table, &ratios[i], &value))
            output_printf(out, "%.2f%s\n", value, ratios[i].words);
    }
    if (table->seconds >= 0)
        output_printf(out, "%.6f s of target time\n", table->seconds);
    if (table->emulated)
        output_text(out, "Counted by the emulated PMU, on which a cycle is an instruction.\n");
}

void count_table_write_json(struct output *out, const struct count_table *table, bool is_final)
{
    struct json json = {.out = out};
    double value;

    json_open(&json, NULL, '{');
    json_flag(&json, "final", is_final);
    json_flag(&json, "emulated", table->emulated);
    json_decimals(&json, "seconds", table->seconds >= 0 ? table->seconds : NAN, 9);
    json_open(&json, "events", '[');
    for (size_t event = 0; event < table->event_count; event++) {
        json_open(&json, NULL, '{');
        json_text(&json, "name", table->names[event]);
        json_unsigned(&json, "total", total_of(table, event));
        json_open(&json, "cpus", '[');
        for (size_t cpu = 0; cpu < table->cpu_count; cpu++)
            json_unsigned(&json, NULL, table->values[cpu][event]);
        json_close(&json, ']');
        json_close(&json, '}');
    }
    json_close(&json, ']');
    for (size_t i = 0; i < ARRAY_SIZE(ratios); i++) {
        if (work_out(table, &ratios[i], &value))
            json_decimals(&json, ratios[i].key, value, 4);
    }
    json_close(&json, '}');
    output_char(out, '\n');
}
