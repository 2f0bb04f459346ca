#include "host/pmcstat/live.h"

#include <inttypes.h>
#include <regex.h>

#include "host/cli/command.h"
#include "host/util/escape.h"
#include "host/util/map.h"
#include "host/util/memory.h"

enum {
    VALUE_COLUMNS = 15, /* the digits of a 48-bit counter */
    ROWS_PER_HEADING = 256,
    DEEPEST_ANCESTRY = 64,
};

void live_prepare(struct pmcstat_flags *flags)
{
    struct word_list *options = &flags->request.measurement.agent_options;

    if (flags->given['N'] % 2)
        word_list_add(options, "--depth 1");
    if (flags->given['U'] % 2)
        word_list_add(options, "--user-stacks");
    if (flags->given['W'] % 2)
        word_list_add(options, "--log-switches");
    if (flags->given['p'])
        word_list_add(options, "--per-thread");
    snprintf(flags->interval_option, sizeof(flags->interval_option), "--interval %.0f",
             MAX(flags->top.interval * 1000, 1));
    if (flags->given['s'])
        word_list_add(options, flags->interval_option);
}

static bool is_named(const char *specification, const struct profile_thread *thread)
{
    regex_t expression;
    char *end;
    long pid = strtol(specification, &end, 0);

    if (!*end)
        return pid == thread->pid;
    if (regcomp(&expression, specification, REG_EXTENDED | REG_NOSUB) != 0)
        usage_error("-t takes a pid or a regular expression, not '%s'", specification);

    bool matches =
        thread->process_name && regexec(&expression, thread->process_name, 0, NULL, 0) == 0;

    regfree(&expression);
    return matches;
}

/* Without -t, the command is the whole kernel, so every process of it is meant. */
static bool is_chosen(const struct pmcstat_flags *flags, const struct profile *profile,
                      struct profile_thread thread)
{
    for (int depth = 0; flags->targets.count && depth < DEEPEST_ANCESTRY; depth++) {
        for (size_t i = 0; i < flags->targets.count; i++) {
            if (is_named(flags->targets.words[i], &thread))
                return true;
        }
        if (flags->given['d'] % 2 == 0 || !thread.parent)
            return false;
        thread = profile_process(profile, thread.parent);
    }
    return !flags->targets.count;
}

bool live_keeps(void *context, const struct profile *profile, const struct profile_sample *sample)
{
    static struct map verdicts; /* by thread: 1 to keep, 2 to drop */
    const struct pmcstat_flags *flags = context;
    uint64_t *verdict = map_slot(&verdicts, sample->thread);

    *verdict = *verdict                                                      ? *verdict
               : is_chosen(flags, profile, profile->threads[sample->thread]) ? 1U
                                                                             : 2U;
    return sample->event >= MAX_EVENTS || !flags->events[sample->event].per_process ||
           *verdict == 1;
}

static uint64_t process_count(const struct live *live, uint32_t event, const int32_t *only_pid)
{
    const struct profile *profile = live->collection->profile;
    uint64_t total = 0;

    for (const struct profile_thread_count *count = profile->thread_counts;
         count < profile->thread_counts + profile->thread_count_count; count++) {
        const struct profile_thread *thread = &profile->threads[count->thread];

        if (count->event == event && (!only_pid || thread->pid == *only_pid) &&
            is_chosen(live->flags, profile, *thread))
            total += count->value;
    }
    return total;
}

static bool counts_cpu(const struct live *live, size_t cpu)
{
    return profile_keeps_cpu(live->collection->profile, (uint32_t)cpu);
}

static void write_cell(struct output *out, char *label, const uint64_t *value, bool is_first)
{
    char *safe = escape_copy(label, ESCAPE_TEXT);
    int width = MAX((int)strlen(safe), VALUE_COLUMNS);

    if (value)
        output_printf(out, "%*" PRIu64 " ", width + (is_first ? 2 : 0), *value);
    else
        output_printf(out, "%s%*s ", is_first ? "# " : "", width, safe);
    free(safe);
    free(label);
}

/* The heading if `change` is NULL. */
static void write_row(struct live *live, const struct count_table *change)
{
    const struct count_table *total = &live->rounds.total;
    const struct measurement *measurement = &live->flags->request.measurement;
    size_t cells = 0;

    for (uint32_t event = 0; event < MIN(total->event_count, measurement->event_count); event++) {
        struct event_flags_given given = live->flags->events[event];
        uint64_t of_processes = given.per_process ? process_count(live, event, NULL) : 0;

        if (!measurement->events[event].counting)
            continue;
        if (given.per_process)
            write_cell(live->printer.out, xasprintf("p/%s", total->names[event]),
                       change ? &of_processes : NULL, !cells++);
        for (size_t cpu = 0; !given.per_process && cpu < total->cpu_count; cpu++) {
            if (counts_cpu(live, cpu))
                write_cell(live->printer.out, xasprintf("s/%02zu/%s", cpu, total->names[event]),
                           change ? &(given.cumulative ? total : change)->values[cpu][event] : NULL,
                           !cells++);
        }
    }
    output_char(live->printer.out, '\n');
}

static void log_exit(struct live *live, const struct pmclog_system_exit *exit)
{
    const struct measurement *measurement = &live->flags->request.measurement;
    int32_t pid = exit->pid;

    for (uint32_t event = 0; event < measurement->event_count; event++) {
        struct pmclog_process_exit record = {
            pmclog_make_header(PMCLOG_PROCESS_EXIT, sizeof(record), exit->header.tsc),
            event_pmcid(event), pid, process_count(live, event, &pid)};

        if (!measurement->events[event].counting || !record.value)
            continue;
        if (live->collection->recorder)
            recorder_add(live->collection->recorder, &record.header);
        else
            print_record(&live->printer, &record.header);
    }
}

void live_on_record(void *context, const struct pmclog_header *record)
{
    static struct count_table change;
    struct live *live = context;

    if (record && live->dumps && !extension_of(record))
        print_record(&live->printer, record);
    if (record && record->type == PMCLOG_SYSTEM_EXIT && live->flags->given['E'] % 2)
        log_exit(live, (const void *)record);
    if (!pmcstat_has(live->flags, "sp") || !count_rounds_advance(&live->rounds, record))
        return;
    count_rounds_take(&live->rounds, &change);
    if (live->rows++ % ROWS_PER_HEADING == 0)
        write_row(live, NULL);
    write_row(live, &change);
    output_flush(live->printer.out);
}
