#include "host/cli/command.h"
#include "host/commands/common/profile_options.h"
#include "host/report/runner.h"
#include "host/util/output.h"

struct settings {
    struct word_list formats, outputs;
    struct report_options report;
    struct profile_settings profile;
};

static const struct option_group report_group = OPTION_GROUP(
    "Output",
    OPTION_LIST(
        'f', "format", "FORMAT", struct settings, formats,
        "One of those below (default: text). Repeat it, each with its -o, for several reports"),
    OPTION_LIST('o', "output", "FILE", struct settings, outputs,
                "Where to write; for gprof, a folder (default: standard output)"),
    OPTION_TEXT(0, "function", "NAME", struct settings, report.function,
                "What annotate shows (default: the hottest function)"),
    OPTION_TEXT(0, "title", "TEXT", struct settings, report.title, "The report's title"),
    OPTION_COUNT(0, "top", "N", struct settings, report.max_rows, "Rows in each table"),
    OPTION_COUNT('z', "depth", "N", struct settings, report.max_depth,
                 "Frames used from each sample (default: all)"),
    OPTION_FLAG(0, "split-cpus", struct settings, report.split_cpus,
                "Report each CPU apart, in text, callgraph and folded"));

static void print_formats(FILE *stream)
{
    const struct plugin *plugin;

    fputs("\nFormats:\n", stream);
    for (size_t i = 0; (plugin = plugin_at(i)); i++)
        print_wrapped(stream, plugin->summary, fprintf(stream, "  %-10s ", plugin->format));
}

static int refuse_format(const char *format, struct error *error)
{
    const struct plugin *plugin;
    struct output known = {0};

    for (size_t i = 0; (plugin = plugin_at(i)); i++)
        output_printf(&known, "%s%s", i ? ", " : "", plugin->format);

    char *names = output_take(&known);

    error_set(error, EX_USAGE, "there is no format '%s'; the formats are %s", format, names);
    free(names);
    return error->status;
}

static int report(void *parsed, const struct arguments *arguments, struct error *error)
{
    struct settings *settings = parsed;
    struct profile_options options;
    size_t log_count = arguments->operands.count ? arguments->operands.count : 1;
    struct profile *profile;

    if (!profile_options_from(&options, &settings->profile, arguments->files, error))
        return error->status;
    if (!settings->formats.count)
        word_list_add(&settings->formats, "text");
    if (settings->outputs.count > settings->formats.count)
        return error_set(error, EX_USAGE, "there are more -o options than formats");
    for (size_t i = 0; i < settings->formats.count; i++) {
        if (!plugin_find(settings->formats.words[i]))
            return refuse_format(settings->formats.words[i], error);
    }

    struct report_set *reports = report_set_new(&settings->report, error);

    for (size_t i = 0; i < settings->formats.count; i++)
        report_set_add(reports, plugin_find(settings->formats.words[i]),
                       i < settings->outputs.count ? settings->outputs.words[i] : NULL);
    for (size_t i = 0; i < log_count; i++)
        ledger_add_input(arguments->files, operand_or(arguments, i, DEFAULT_LOG));

    int status = report_set_start(reports, &options, &profile);

    for (size_t i = 0; i < log_count && !status; i++)
        status = profile_read_log(profile, operand_or(arguments, i, DEFAULT_LOG), error)
                     ? 0
                     : error->status;
    status = status ? status : report_set_finish(reports);
    status = status ? status : profile_input_status(profile);
    report_set_free(reports);
    return status;
}

static const struct command report_command = {
    .name = "report",
    .operands = "[LOG...]",
    .max_operands = ANY_OPERAND_COUNT,
    .summary = "Turn logs into a table, a call graph, a flame graph or an export",
    .description =
        "Several logs are merged, and so are several runs in one file. LOG defaults to " DEFAULT_LOG
        ".",
    .examples = "pmckit report\npmckit report boot.pmclog --format html -o boot.html",
    COMMAND_SETTINGS(struct settings, .report.max_rows = 0),
    .options = {{&report_group, 0},
                {&symbols_group, offsetof(struct settings, profile)},
                {&filter_group, offsetof(struct settings, profile)},
                {&run_choice_group, offsetof(struct settings, profile)}},
    .print_more_help = print_formats,
    .run = report,
};
REGISTER_COMMAND(report_command);
