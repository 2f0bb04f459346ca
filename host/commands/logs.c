/* dump, filter and summary: the commands that look at a log's records. */
#include <inttypes.h>

#include "format/extension.h"
#include "host/cli/command.h"
#include "host/commands/common/profile_options.h"
#include "host/log/printer.h"
#include "host/log/reader.h"
#include "host/profile/evening.h"
#include "host/report/facts.h"
#include "host/util/array.h"
#include "host/util/escape.h"
#include "host/util/map.h"

struct settings {
    bool json, full;
    uint64_t top;
    struct profile_settings profile;
};

static const struct option_group json_group =
    OPTION_GROUP("Output", OPTION_FLAG('j', "json", struct settings, json,
                                       "Write a JSON object for each record"));

static const struct option_group summary_group = OPTION_GROUP(
    "Output",
    OPTION_COUNT('k', "topk", "N", struct settings, top, "How many processes to list (default: 5)"),
    OPTION_FLAG('f', "full", struct settings, full, "List them all, with their samples"));

static int dump(void *parsed, const struct arguments *arguments, struct error *error)
{
    struct settings *settings = parsed;
    struct output out;
    struct printer printer = {.out = &out, .shows_extensions = true};
    struct log_reader *reader =
        log_open(operand_or(arguments, 0, DEFAULT_LOG), settings->profile.run, error);

    if (!reader)
        return error->status;
    ledger_add_input(arguments->files, operand_or(arguments, 0, DEFAULT_LOG));
    output_open(&out, "-", arguments->files, error);
    for (const void *record; (record = log_next(reader));)
        (settings->json ? print_record_json : print_record)(&printer, record);
    output_close(&out);
    return log_close(reader);
}

/* FreeBSD's filter leaves out the close record. Ours keep it, and lose the tally that no longer
 * holds. */
static bool is_copied(const struct profile *profile, const struct pmclog_header *record)
{
    if (profile->logs[profile->log_count - 1].from_agent)
        return !extension_payload(record, EXTENSION_TOTALS, 0);
    return record->type != PMCLOG_CLOSE;
}

static int filter(void *parsed, const struct arguments *arguments, struct error *error)
{
    struct settings *settings = parsed;
    struct profile_options options;
    struct output out;
    struct printer printer = {.out = &out};

    if (!profile_options_from(&options, &settings->profile, arguments->files, error))
        return error->status;

    struct log_reader *reader = log_open(arguments->operands.words[0], options.run, error);

    if (!reader)
        return error->status;
    ledger_add_input(arguments->files, arguments->operands.words[0]);
    output_open(&out, arguments->operands.words[1], arguments->files, error);
    if (!settings->json && output_is_terminal(&out))
        error_set(error, EX_USAGE, "a log is binary: name a file, or give -j");
    if (error->status) {
        output_discard(&out);
        log_close(reader);
        return error->status;
    }
    options.quiet = !settings->profile.filters[FILTER_IMAGE].count;

    struct profile *profile = profile_new(&options);

    profile_begin_log(profile, arguments->operands.words[0]);
    for (const struct pmclog_header *record; (record = log_next(reader));) {
        if (!profile_add_record(profile, record) || !is_copied(profile, record))
            continue;
        if (settings->json)
            print_record_json(&printer, record);
        else
            output_bytes(&out, record, record->length);
    }
    if ((error->status ? output_discard : output_close)(&out) && !error->status && !settings->json)
        even_out_log(profile, arguments->operands.words[1]);
    profile_free(profile);
    return log_close(reader);
}

struct process_total {
    const char *name;
    uint32_t event;
    struct profile_count count;
};

struct summary {
    const struct profile *profile;
    struct map index; /* by name and event, plus 1 */
    ARRAY(struct process_total) totals;
};

static void count_process(void *context, const struct profile_sample *sample)
{
    struct summary *summary = context;
    const char *name = summary->profile->threads[sample->thread].process_name;
    uint64_t *index =
        name ? map_slot(&summary->index, (uint64_t)(uintptr_t)name << 8 | sample->event) : NULL;

    if (index && !*index) {
        array_push(&summary->totals, (struct process_total){name, sample->event, {0, 0}});
        *index = summary->totals.count;
    }
    if (index)
        count_add(&summary->totals.items[*index - 1].count,
                  (struct profile_count){1, sample->cost});
}

static int by_falling_cost(const void *left_item, const void *right_item)
{
    const struct process_total *left = left_item, *right = right_item;

    return left->count.cost != right->count.cost ? COMPARE(right->count.cost, left->count.cost)
                                                 : strcmp(left->name, right->name);
}

static void write_summary(struct output *out, const struct settings *settings,
                          const struct summary *summary, uint32_t event)
{
    const struct profile *profile = summary->profile;
    const struct profile_counter *counter = profile->counters;
    uint64_t listed = 0;

    while (counter < profile->counters + profile->counter_count - 1 && counter->event != event)
        counter++;
    if (settings->full)
        output_printf(out, "idx: %" PRIu32 " name: ", counter->event_code);
    output_escaped(out, profile->events[event].name, ESCAPE_TEXT);
    if (settings->full)
        output_printf(out, " rate: %" PRIu64, counter->period);
    output_text(out, settings->full ? "\n" : ":\n");
    array_each (total, &summary->totals) {
        if (total->event != event || (!settings->full && listed++ >= settings->top))
            continue;
        output_text(out, settings->full ? "" : "\t");
        output_escaped(out, total->name, ESCAPE_TEXT);
        output_printf(out, ": %" PRIu64 "\n",
                      settings->full ? total->count.samples : total->count.cost);
    }
}

static int summarize(void *parsed, const struct arguments *arguments, struct error *error)
{
    struct settings *settings = parsed;
    struct profile *profile = profile_new(&(struct profile_options){
        .detail = PROFILE_BY_THREAD, .quiet = true, .run = settings->profile.run});
    struct summary summary = {.profile = profile};
    struct output out;

    profile_on_sample(profile, count_process, &summary);
    profile_read_log(profile, operand_or(arguments, 0, DEFAULT_LOG), error);
    array_sort(&summary.totals, by_falling_cost);
    output_open(&out, "-", arguments->files, error);
    for (uint32_t event = 0; event < profile->event_count; event++)
        write_summary(&out, settings, &summary, event);
    output_close(&out);
    note_endings(profile, true);
    array_free(&summary.totals);
    map_free(&summary.index);
    profile_free(profile);
    return error->status;
}

static const struct command dump_command = {
    .name = "dump",
    .operands = "[LOG]",
    .max_operands = 1,
    .summary = "Print a log's records as text",
    .examples = "pmckit dump boot.pmclog | less",
    COMMAND_SETTINGS(struct settings, .top = 5),
    .options = {{&json_group, 0}, {&run_choice_group, offsetof(struct settings, profile)}},
    .run = dump,
};
REGISTER_COMMAND(dump_command);

static const struct command filter_command = {
    .name = "filter",
    .operands = "IN OUT",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Copy a log, keeping only some of its samples",
    .description = "A sample must pass every option given. -x keeps exactly the other samples.",
    .examples = "pmckit filter -T worker --cpu 1 all.pmclog worker.pmclog\npmckit filter -x -P "
                "idle all.pmclog busy.pmclog",
    COMMAND_SETTINGS(struct settings, .top = 5),
    .options = {{&json_group, 0},
                {&filter_group, offsetof(struct settings, profile)},
                {&symbols_group, offsetof(struct settings, profile)},
                {&run_choice_group, offsetof(struct settings, profile)}},
    .run = filter,
};
REGISTER_COMMAND(filter_command);

static const struct command summary_command = {
    .name = "summary",
    .operands = "[LOG]",
    .max_operands = 1,
    .summary = "List the processes that cost the most, for each event",
    .examples = "pmckit summary -k 3 kernel.pmclog",
    COMMAND_SETTINGS(struct settings, .top = 5),
    .options = {{&summary_group, 0}, {&run_choice_group, offsetof(struct settings, profile)}},
    .run = summarize,
};
REGISTER_COMMAND(summary_command);
