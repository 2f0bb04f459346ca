#include "host/pmcstat/live.h"

#include <inttypes.h>
#include <regex.h>

#include "host/feed/endpoint.h"
#include "host/feed/open.h"
#include "host/feed/stream.h"
#include "host/log/printer.h"
#include "host/report/counts.h"
#include "host/util/escape.h"
#include "host/util/map.h"
#include "host/util/memory.h"

enum {
    VALUE_COLUMNS = 15, /* the digits of a 48-bit counter */
    ROWS_PER_HEADING = 256,
    DEEPEST_ANCESTRY = 64,
};

struct live {
    struct pmcstat_flags *flags;
    struct collection collection;
    struct printer printer;
    bool dumps; /* no log and no report is asked for, so records are printed */
    struct count_rounds rounds;
    struct count_table change;
    size_t rows;
};

static void add_agent_options(struct pmcstat_flags *flags)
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

static bool is_named(const char *specification, const struct profile_thread *thread,
                     struct error *error)
{
    regex_t expression;
    char *end;
    long pid = strtol(specification, &end, 0);

    if (!*end)
        return pid == thread->pid;
    if (regcomp(&expression, specification, REG_EXTENDED | REG_NOSUB) != 0)
        return error_set(error, EX_USAGE, "-t takes a pid or a regular expression, not '%s'",
                         specification);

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
            if (is_named(flags->targets.words[i], &thread, flags->error))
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
    enum {
        UNDECIDED,
        KEEP,
        DROP
    };
    struct pmcstat_flags *flags = context;
    uint64_t *verdict = map_slot(&flags->thread_verdicts, sample->thread);

    if (*verdict == UNDECIDED)
        *verdict = is_chosen(flags, profile, profile->threads[sample->thread]) ? KEEP : DROP;
    return sample->event >= MAX_EVENTS || !flags->events[sample->event].per_process ||
           *verdict == KEEP;
}

static uint64_t process_count(const struct live *live, uint32_t event, const int32_t *only_pid)
{
    const struct profile *profile = live->collection.profile;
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
    return profile_keeps_cpu(live->collection.profile, (uint32_t)cpu);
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
        if (live->collection.recorder)
            recorder_add(live->collection.recorder, &record.header);
        else
            print_record(&live->printer, &record.header);
    }
}

/* NULL says that the log has ended. */
static void on_record(void *context, const struct pmclog_header *record)
{
    struct live *live = context;

    if (record && live->dumps && !extension_of(record))
        print_record(&live->printer, record);
    if (record && record->type == PMCLOG_SYSTEM_EXIT && live->flags->given['E'] % 2)
        log_exit(live, (const void *)record);
    if (!pmcstat_has(live->flags, "sp") || !count_rounds_advance(&live->rounds, record))
        return;
    count_rounds_take(&live->rounds, &live->change);
    if (live->rows++ % ROWS_PER_HEADING == 0)
        write_row(live, NULL);
    write_row(live, &live->change);
    output_flush(live->printer.out);
}

static void open_log(struct collection *collection, const char *name, struct error *error)
{
    if (!is_network_name(name)) {
        collection_open_log(collection, name, error);
        return;
    }

    int descriptor = network_connect(name, error);

    if (descriptor >= 0)
        collection_adopt_log(collection, descriptor, name, error);
}

/* For -T with -R, which is only listened to. NULL on failure. */
static struct feed *open_input(const struct pmcstat_flags *flags, const char *name)
{
    if (!is_network_name(name))
        return feed_open(name, &flags->request.link, flags->error);

    int descriptor = network_accept_one(name, flags->error);

    return descriptor < 0
               ? NULL
               : stream_feed_adopt(descriptor, -1, name, &flags->request.link, flags->error);
}

int live_run(struct pmcstat_flags *flags, struct output *print_stream, struct profile *profile)
{
    struct live live = {
        .flags = flags,
        .collection = {.profile = profile, .on_record = on_record, .context = &live},
        .printer.out = print_stream,
        .dumps = !flags->given['O'] && !flags->last_mode && pmcstat_has(flags, "SPW"),
        .rounds.profile = profile,
    };

    add_agent_options(flags);
    for (size_t i = 0; i < flags->targets.count; i++) /* so that a bad one is refused at once */
        is_named(flags->targets.words[i], &(struct profile_thread){0}, flags->error);
    if (flags->given['O'])
        open_log(&live.collection, flags->values['O'], flags->error);
    if (flags->given['R'])
        live.collection.feed = open_input(flags, flags->values['R']);
    if (flags->given['T'])
        return top_run(&live.collection, &flags->request, &flags->top, flags->error);

    int status = collect(&live.collection, &flags->request, flags->error);

    on_record(&live, NULL);
    if (!status && live.collection.log_name && !live.collection.log_is_written)
        return EX_UNAVAILABLE;
    return status;
}
