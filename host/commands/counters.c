/* stat, list, start and stop: the commands that count. */
#include "format/control.h"
#include "host/cli/command.h"
#include "host/commands/common/target_options.h"
#include "host/report/counts.h"
#include "host/target/collect.h"
#include "host/util/memory.h"

struct settings {
    bool json;
    double interval;
    struct target_request request;
    struct output out;
    struct count_rounds rounds;
    struct count_table table; /* the one that is to be written */
};

#define JSON_OPTION OPTION_FLAG(0, "json", struct settings, json, "Write JSON, one object a line")

static const struct option_group json_group = OPTION_GROUP("Output", JSON_OPTION);
static const struct option_group stat_group =
    OPTION_GROUP("Output", JSON_OPTION,
                 OPTION_SECONDS('I', "interval", "SECONDS", struct settings, interval,
                                "Also print what each interval of target time counted"));
static const struct option_group list_group = OPTION_GROUP(
    "Whose events",
    OPTION_TEXT(0, "pmu", "PMU", struct target_request, boot.pmu,
                "Those of a guest with this --pmu, instead of a live target's"),
    OPTION_TEXT(0, "events", "FOLDER", struct target_request, measurement.events_folder,
                "A pmu-events folder, for vendors' event names (default: $PMCKIT_EVENTS)"));

static void write_table(struct settings *settings, const struct count_table *table, bool is_final)
{
    if (settings->json)
        count_table_write_json(&settings->out, table, is_final);
    else
        count_table_write(&settings->out, table);
    output_text(&settings->out, is_final || settings->json ? "" : "\n");
    output_flush(&settings->out);
}

static void on_record(void *context, const struct pmclog_header *record)
{
    struct settings *settings = context;
    struct count_rounds *rounds = &settings->rounds;

    if (!count_rounds_advance(rounds, record))
        return;
    count_rounds_take(rounds, &settings->table);
    write_table(settings, rounds->is_final ? &rounds->total : &settings->table, rounds->is_final);
}

static int stat_target(void *parsed, const struct arguments *arguments, struct error *error)
{
    struct settings *settings = parsed;
    struct collection collection = {.profile =
                                        profile_new(&(struct profile_options){.quiet = true}),
                                    .on_record = on_record,
                                    .context = settings};
    char *interval = settings->interval > 0
                         ? xasprintf("--interval %.0f", MAX(settings->interval * 1000, 1))
                         : NULL;

    request_from_arguments(&settings->request, arguments);
    settings->request.measurement.usual_counts = true;
    if (interval)
        word_list_add(&settings->request.measurement.agent_options, interval);
    settings->rounds.profile = collection.profile;
    output_open(&settings->out, "-", arguments->files, error);

    int status = collect(&collection, &settings->request, error);

    on_record(settings, NULL);
    if (!status && !collection.was_selftest && !settings->rounds.is_final)
        error_set(error, EX_FAILED, "the log ended without its final counts");
    free(interval);
    output_close(&settings->out);
    profile_free(collection.profile);
    return status;
}

static int list_events(void *parsed, const struct arguments *arguments, struct error *error)
{
    struct settings *settings = parsed;
    struct cpu_description cpus[EVENT_CORE_TYPES];
    const struct event_target target = {cpus, target_describe(&settings->request, cpus, error),
                                        settings->request.measurement.events_folder};

    if (error->status)
        return error->status;
    output_open(&settings->out, "-", arguments->files, error);
    if (!events_list(&settings->out, &target, operand_or(arguments, 0, NULL), true, error))
        error_set(error, EX_FAILED, "no event matches");
    if (!error->status)
        output_flush(&settings->out);
    output_discard(&settings->out);
    return error->status;
}

static int start_counters(void *parsed, const struct arguments *arguments, struct error *error)
{
    struct settings *settings = parsed;
    struct measurement *measurement = &settings->request.measurement;

    for (size_t i = 0; i < arguments->operands.count; i++) {
        if (!measurement_add_event(measurement,
                                   (struct requested_event){arguments->operands.words[i], true, 0}))
            return error_set(error, EX_USAGE, "too many events: at most %d can be named",
                             MAX_REQUESTED_EVENTS);
    }
    measurement->usual_counts = !measurement->period && !measurement->frequency;

    struct feed *feed = target_connect(&settings->request, error);

    if (!feed)
        return error->status;
    target_start(feed, &settings->request);
    return feed_close(feed);
}

/* The table's names point into `stopped`, the reply to the stop request. */
static bool read_counts(struct feed *feed, struct control_reply *stopped, struct count_table *table)
{
    struct control_reply reply;
    bool answers = true;

    table->seconds = -1;
    table->cpu_count = stopped->cpu_count;
    table->emulated = stopped->cpu.flags & CPU_PMU_IS_EMULATED;
    for (char *rest = stopped->text; rest && table->event_count < stopped->event_count;)
        table->names[table->event_count++] = strsep(&rest, "\n");
    for (size_t cpu = 0; answers && cpu < table->cpu_count; cpu++) {
        char *text = xasprintf("status %zu", cpu);

        answers = target_ask(feed, text, &reply);
        memcpy(table->values[cpu], reply.counts, sizeof(reply.counts));
        free(text);
    }
    return answers;
}

static int stop_counters(void *parsed, const struct arguments *arguments, struct error *error)
{
    struct settings *settings = parsed;
    struct feed *feed = target_connect(&settings->request, error);
    struct control_reply stopped;

    if (!feed)
        return error->status;
    if (target_ask(feed, "stop", &stopped) && read_counts(feed, &stopped, &settings->table)) {
        output_open(&settings->out, "-", arguments->files, error);
        write_table(settings, &settings->table, true);
        output_close(&settings->out);
    }
    return feed_close(feed);
}

static const struct command stat_command = {
    .name = "stat",
    .operands = "[TARGET [-- ARGS] | SOURCE]",
    .max_operands = 1,
    .passes_words_on = true,
    .summary = "Count events on each CPU, with totals and ratios",
    .description = "A TARGET is counted from its entry to its exit, and a live SOURCE until Ctrl-C "
                   "or --duration.",
    .examples = "pmckit stat --pmu zen4 app.efi\npmckit stat -e cycles,cache-misses --duration 10 "
                "-I 1 /dev/ttyUSB0",
    COMMAND_SETTINGS(struct settings, .json = false),
    .options = {{&stat_group, 0},
                {&counting_group, offsetof(struct settings, request)},
                {&duration_group, offsetof(struct settings, request)},
                {&boot_group, offsetof(struct settings, request)},
                {&link_group, offsetof(struct settings, request)},
                {&target_name_group, offsetof(struct settings, request)}},
    .run = stat_target,
};
REGISTER_COMMAND(stat_command);

static const struct command list_command = {
    .name = "list",
    .operands = "[TEXT]",
    .max_operands = 1,
    .summary = "List the events that a target has, or those whose names hold TEXT",
    .examples =
        "pmckit list --pmu skylake\npmckit list --target /dev/ttyUSB0 --events perfmon/ l2_",
    COMMAND_SETTINGS(struct settings, .json = false),
    .options = {{&list_group, offsetof(struct settings, request)},
                {&target_name_group, offsetof(struct settings, request)},
                {&link_group, offsetof(struct settings, request)}},
    .run = list_events,
};
REGISTER_COMMAND(list_command);

static const struct command start_command = {
    .name = "start",
    .operands = "[NAME[:u|:k]...]",
    .max_operands = ANY_OPERAND_COUNT,
    .summary = "Start counters on a live target, and leave them running",
    .examples = "pmckit start --target /dev/ttyUSB0 cycles instructions:k",
    COMMAND_SETTINGS(struct settings, .json = false),
    .options = {{&target_name_group, offsetof(struct settings, request)},
                {&link_group, offsetof(struct settings, request)},
                {&sampling_group, offsetof(struct settings, request)}},
    .run = start_counters,
};
REGISTER_COMMAND(start_command);

static const struct command stop_command = {
    .name = "stop",
    .operands = "",
    .summary = "Stop a live target's counters, and print each CPU's values",
    .examples = "pmckit stop --target /dev/ttyUSB0",
    COMMAND_SETTINGS(struct settings, .json = false),
    .options = {{&json_group, 0},
                {&target_name_group, offsetof(struct settings, request)},
                {&link_group, offsetof(struct settings, request)}},
    .run = stop_counters,
};
REGISTER_COMMAND(stop_command);
