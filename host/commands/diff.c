#include "host/cli/command.h"
#include "host/commands/common/profile_options.h"
#include "host/commands/common/quality_options.h"
#include "host/report/diff_formats.h"
#include "host/util/diag.h"

struct settings {
    const char *format, *output;
    double fail_above; /* negative for no gate */
    uint64_t top;
    uint64_t runs[2]; /* of the base and the new file; 0 for all */
    bool allow_failed;
    struct profile_settings profile;
    struct quality_limits limits;
};

static const struct option_group diff_group = OPTION_GROUP(
    "Output",
    OPTION_REAL(0, "fail-above", "PERCENT", struct settings, fail_above,
                "Exit 1 if the total, or any function's self cost, grew by more than this share of "
                "BASE's total"),
    OPTION_TEXT('f', "format", "FORMAT", struct settings, format,
                "One of those below (default: text)"),
    OPTION_TEXT('o', "output", "FILE", struct settings, output,
                "Where to write (default: standard output)"),
    OPTION_COUNT(0, "top", "N", struct settings, top,
                 "How many functions that grew, and that shrank, to show (default: 10)"));

static const struct option_group runs_group = OPTION_GROUP(
    "Runs",
    OPTION_COUNT(0, "base-run", "N", struct settings, runs[0],
                 "Read only this run of BASE, counting from 1"),
    OPTION_COUNT(0, "new-run", "N", struct settings, runs[1], "The same for NEW"),
    OPTION_FLAG(0, "allow-failed", struct settings, allow_failed,
                "Accept a run that crashed, failed, was reset, timed out or was interrupted"));

static void print_formats(FILE *stream)
{
    const struct diff_format *format;

    fputs("\nFormats:\n", stream);
    for (size_t i = 0; (format = diff_format_at(i)); i++)
        print_wrapped(stream, format->summary, fprintf(stream, "  %-10s ", format->name));
}

static bool growth_is_allowed(const struct settings *settings, const struct comparison *comparison)
{
    const struct change *worst =
        comparison->changes.count ? comparison->changes.items : &comparison->total;
    const struct change *suspects[] = {worst, &comparison->total};
    bool allowed = true;

    for (size_t i = 0; settings->fail_above >= 0 && i < ARRAY_SIZE(suspects); i++) {
        if (change_percent(comparison, suspects[i]) > settings->fail_above) {
            diag_note("%s grew by %.2f%% of the base's total, and --fail-above is %g",
                      suspects[i]->name, change_percent(comparison, suspects[i]),
                      settings->fail_above);
            allowed = false;
        }
    }
    return allowed;
}

static bool are_comparable(const struct selection sides[2], struct error *error)
{
    const struct profile *profiles[2] = {sides[0].profile, sides[1].profile};
    const char *names[2] = {profiles[0]->logs[0].name, profiles[1]->logs[0].name};

    /* Costs are sums, so one more run would pass for growth. */
    if (profiles[0]->log_count != profiles[1]->log_count)
        return error_set(error, EX_DATAERR,
                         "cannot compare different numbers of runs: %s has %zu, and %s has %zu; "
                         "choose with --base-run and --new-run",
                         names[0], profiles[0]->log_count, names[1], profiles[1]->log_count);
    if (sides[0].event == PROFILE_NONE || sides[1].event == PROFILE_NONE)
        return error_set(error, EX_FAILED, "%s: has no samples to compare",
                         names[sides[0].event != PROFILE_NONE]);

    const struct profile_event *base = &profiles[0]->events[sides[0].event],
                               *new = &profiles[1]->events[sides[1].event];

    if (strcmp(base->name, new->name) == 0 && strcmp(base->source, new->source) == 0 &&
        base->emulated == new->emulated && base->unit == new->unit)
        return true;
    return error_set(
        error, EX_DATAERR,
        "cannot compare different measurements: %s has %s from the %s%s, and %s has %s from "
        "the %s%s",
        names[0], base->name, base->emulated ? "emulated " : "", base->source, names[1], new->name,
        new->emulated ? "emulated " : "", new->source);
}

/* Returns whether both profiles are fit to act on, and nothing grew too much. */
static bool compare(const struct settings *settings, const struct selection sides[2],
                    const struct diff_format *format, struct error *error)
{
    struct comparison comparison;
    struct output out;

    if (!output_open(&out, settings->output, sides[0].profile->options.files, error))
        return false;
    comparison_build(&comparison, sides[0], sides[1]);
    format->write(&out, &comparison, settings->top);
    output_close(&out);

    bool passes = growth_is_allowed(settings, &comparison);

    comparison_free(&comparison);
    for (int side = 0; side < 2; side++)
        passes &= !quality_gate(sides[side].profile, &settings->limits);
    return passes;
}

static int diff(void *parsed, const struct arguments *arguments, struct error *error)
{
    struct settings *settings = parsed;
    const struct diff_format *format;
    struct profile_options options;
    struct profile *profiles[2];
    struct selection sides[2];

    for (size_t i = 0;
         (format = diff_format_at(i)) && strcasecmp(format->name, settings->format) != 0; i++)
        continue;
    if (!format)
        return error_set(error, EX_USAGE, "there is no format '%s'", settings->format);
    if (!profile_options_from(&options, &settings->profile, arguments->files, error))
        return error->status;

    /* One side may have only its stored names, which know no inlining; so neither uses any. */
    options.detail = PROFILE_STACKS;
    options.no_inline = true;
    for (size_t side = 0; side < 2; side++) {
        options.run = settings->runs[side];
        profiles[side] = profile_new(&options);
        if (!error->status)
            profile_read_log(profiles[side], arguments->operands.words[side], error);
        sides[side] = (struct selection){.profile = profiles[side],
                                         .event = first_sampled_event(profiles[side]),
                                         .cpu = EVERY_CPU};
    }

    bool passes =
        !error->status && are_comparable(sides, error) && compare(settings, sides, format, error);

    for (size_t side = 0; side < 2; side++) {
        passes &= settings->allow_failed || runs_ended_well(profiles[side]);
        profile_free(profiles[side]);
    }
    return error->status ? error->status : passes ? 0 : EX_FAILED;
}

static const struct command diff_command = {
    .name = "diff",
    .operands = "BASE NEW",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Show what grew and shrank between two logs, and gate on it",
    .description = "Functions are matched by name, with inlined code charged to the function that "
                   "holds it. A change is "
                   "noise if it is within three standard deviations of the sampling error.",
    .examples = "pmckit diff --fail-above 2 main.pmclog branch.pmclog",
    COMMAND_SETTINGS(struct settings, .format = "text", .fail_above = -1, .top = 10,
                     .limits = QUALITY_LIMITS_DEFAULT),
    .options = {{&diff_group, 0},
                {&runs_group, 0},
                {&symbols_group, offsetof(struct settings, profile)},
                {&filter_group, offsetof(struct settings, profile)},
                {&quality_options, offsetof(struct settings, limits)}},
    .print_more_help = print_formats,
    .run = diff,
};
REGISTER_COMMAND(diff_command);
