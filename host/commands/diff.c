#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "host/cli/command.h"
#include "host/commands/common/profile_options.h"
#include "host/commands/common/quality_options.h"
#include "host/report/amount.h"
#include "host/report/comparison.h"
#include "host/report/flame.h"
#include "host/report/table.h"
#include "host/util/escape.h"

struct settings {
    const char *format, *output;
    double fail_above; /* negative for no gate */
    uint64_t top;
    struct profile_settings profile;
    struct quality_limits limits;
};

static const struct option_group diff_group = OPTION_GROUP(
    "Output",
    OPTION_REAL(0, "fail-above", "PERCENT", struct settings, fail_above,
                "Exit 1 if the total, or any function's self cost, grew by more than this share of "
                "BASE's total"),
    OPTION_TEXT('f', "format", "FORMAT", struct settings, format,
                "text (default), markdown, json, or svg: a red and blue flame graph"),
    OPTION_TEXT('o', "output", "FILE", struct settings, output,
                "Where to write (default: standard output)"),
    OPTION_COUNT(0, "top", "N", struct settings, top,
                 "How many functions that grew, and that shrank, to show (default: 10)"));

static const struct profile_event *event_of(const struct selection *side)
{
    return &side->profile->events[side->event];
}

static double share_of(const struct comparison *comparison, const struct change *change)
{
    return 100 * change_size(change) / MAX(comparison->total.costs[0], 1);
}

struct row {
    struct amount share, change, base, new;
    const char *verdict;
};

static struct row row_of(const struct comparison *comparison, const struct change *change)
{
    enum profile_unit unit = event_of(comparison->sides)->unit;
    struct row row = {.change = amount_of_change(change_size(change), unit),
                      .base = amount_of_cost(change->costs[0], unit),
                      .new = amount_of_cost(change->costs[1], unit),
                      .verdict = change_is_noise(change)   ? "noise"
                                 : change_size(change) > 0 ? "grew"
                                                           : "shrank"};

    snprintf(row.share.text, sizeof(row.share.text), "%+.2f%%", share_of(comparison, change));
    return row;
}

/* The total, and then the functions at both ends of the order. NULL after the last. */
static const struct change *next_shown(const struct settings *settings,
                                       const struct comparison *comparison,
                                       const struct change *last)
{
    const struct change *first = comparison->changes.items,
                        *end = first + comparison->changes.count;

    if (!last)
        return &comparison->total;
    for (const struct change *change = last == &comparison->total ? first : last + 1; change < end;
         change++) {
        if (change_size(change) != 0 &&
            (uint64_t)(change_size(change) > 0 ? change - first : end - 1 - change) < settings->top)
            return change;
    }
    return NULL;
}

static void write_text(struct output *out, struct comparison *comparison,
                       __attribute__((unused)) const struct settings *settings)
{
    struct screen screen = screen_of(out);
    struct table table = {.alignment = "rrrrlll"};

    output_text(out, "Self cost in ");
    output_escaped(out, event_of(comparison->sides)->name, ESCAPE_TEXT);
    output_text(out, "; shares are of the base's total.\n\n");
    table_row(&table, STYLE_BOLD, "Share", "Change", "Base", "New", "Verdict", "Function", "Image");
    for (const struct change *change = NULL; (change = next_shown(settings, comparison, change));) {
        struct row row = row_of(comparison, change);

        table_row(&table,
                  change_is_noise(change)   ? STYLE_PLAIN
                  : change_size(change) > 0 ? STYLE_RED
                                            : STYLE_BLUE,
                  row.share.text, row.change.text, row.base.text, row.new.text, row.verdict,
                  change->name, change->image);
    }
    table_finish(&table, &screen);
}

static void write_markdown_cell(struct output *out, const char *name)
{
    char *text = escape_copy(name, ESCAPE_TEXT);

    for (const char *letter = text; *letter; letter++) {
        if (ispunct((unsigned char)*letter) &&
            !(*letter == '_' && letter > text && isalnum((unsigned char)letter[-1])))
            output_printf(out, "&#%d;", *letter);
        else
            output_char(out, *letter);
    }
    output_text(out, " | ");
    free(text);
}

static void write_markdown(struct output *out, struct comparison *comparison,
                           __attribute__((unused)) const struct settings *settings)
{
    output_text(out, "| Function | Image | Share of base | Change | Base | New | Verdict "
                     "|\n|---|---|--:|--:|--:|--:|---|\n");
    for (const struct change *change = NULL; (change = next_shown(settings, comparison, change));) {
        struct row row = row_of(comparison, change);
        const char *stress = change_is_noise(change) ? "" : "**";

        output_text(out, "| ");
        write_markdown_cell(out, change->name);
        write_markdown_cell(out, change->image);
        output_printf(out, "%s | %s | %s | %s | %s%s%s |\n", row.share.text, row.change.text,
                      row.base.text, row.new.text, stress, row.verdict, stress);
    }
}

static void write_json_change(struct output *out, const struct comparison *comparison,
                              const struct change *change)
{
    output_text(out, "{\"name\": ");
    output_json_string(out, change->name);
    output_text(out, ", \"image\": ");
    output_json_string(out, change->image);
    output_printf(out, ", \"base\": %.0f, \"new\": %.0f, \"percent\": %.4f, \"noise\": %s}",
                  change->costs[0], change->costs[1], share_of(comparison, change),
                  change_is_noise(change) ? "true" : "false");
}

static void write_json(struct output *out, struct comparison *comparison,
                       __attribute__((unused)) const struct settings *settings)
{
    output_text(out, "{\"schema\": 1, \"event\": ");
    output_json_string(out, event_of(comparison->sides)->name);
    output_printf(
        out, ", \"unit\": \"%s\",\n \"total\": ", unit_name(event_of(comparison->sides)->unit));
    write_json_change(out, comparison, &comparison->total);
    output_text(out, ",\n \"functions\": [");
    array_each (change, &comparison->changes) {
        output_text(out, change == comparison->changes.items ? "\n  " : ",\n  ");
        write_json_change(out, comparison, change);
    }
    output_text(out, "]}\n");
}

static uint32_t colour_by_change(void *context, uint32_t function)
{
    const struct change *change = comparison_find(context, function);
    uint32_t pale = (uint32_t)(200 - 110 * MIN(fabs(share_of(context, change)) / 5, 1));

    if (change_is_noise(change))
        return 0xE4E4E4;
    return change_size(change) > 0 ? 0xFF0000 | pale << 8 | pale
                                   : pale << 16 | (pale + 20) << 8 | 0xFF;
}

static void write_svg(struct output *out, struct comparison *comparison,
                      __attribute__((unused)) const struct settings *settings)
{
    flame_write(out, &comparison->sides[1],
                &(struct flame_style){lbasename(comparison->sides[1].profile->logs[0].name),
                                      "Widths are the new profile's. Self cost grew where it is "
                                      "red, and shrank where it is blue.",
                                      colour_by_change, comparison});
}

static int check_gate(const struct settings *settings, const struct comparison *comparison)
{
    const struct change *worst =
        comparison->changes.count ? comparison->changes.items : &comparison->total;
    const struct change *suspects[] = {worst, &comparison->total};
    int status = 0;

    for (size_t i = 0; settings->fail_above >= 0 && i < ARRAY_SIZE(suspects); i++) {
        if (share_of(comparison, suspects[i]) > settings->fail_above) {
            diag_note("%s grew by %.2f%% of the base's total, and --fail-above is %g",
                      suspects[i]->name, share_of(comparison, suspects[i]), settings->fail_above);
            status = EX_FAILED;
        }
    }
    return status;
}

static int check_comparable(const struct selection sides[2])
{
    const char *names[2] = {sides[0].profile->logs[0].name, sides[1].profile->logs[0].name};

    if (sides[0].event == PROFILE_NONE || sides[1].event == PROFILE_NONE) {
        diag_note("%s: has no samples to compare", names[sides[0].event != PROFILE_NONE]);
        return EX_FAILED;
    }

    const struct profile_event *base = event_of(&sides[0]), *new = event_of(&sides[1]);

    if (strcmp(base->name, new->name) == 0 && strcmp(base->source, new->source) == 0 &&
        base->emulated == new->emulated && base->unit == new->unit)
        return 0;
    diag_note("cannot compare different measurements: %s has %s from the %s%s, and %s has %s from "
              "the %s%s",
              names[0], base->name, base->emulated ? "emulated " : "", base->source, names[1],
              new->name, new->emulated ? "emulated " : "", new->source);
    return EX_DATAERR;
}

typedef void diff_writer(struct output *out, struct comparison *comparison,
                         __attribute__((unused)) const struct settings *settings);

static int compare(const struct settings *settings, const struct selection sides[2],
                   diff_writer *write, struct error *error)
{
    struct comparison comparison;
    struct output out;

    if (!output_open(&out, settings->output, sides[0].profile->options.files, error))
        return error->status;
    comparison_build(&comparison, sides[0], sides[1]);
    if (write != write_svg)
        comparison_sort(&comparison);
    write(&out, &comparison, settings);
    output_close(&out);
    comparison_sort(&comparison);

    int status = check_gate(settings, &comparison);

    comparison_free(&comparison);
    return status;
}

static int diff(void *parsed, const struct arguments *arguments, struct error *error)
{
    struct settings *settings = parsed;
    static const char *const formats[] = {"text", "markdown", "json", "svg"};
    static diff_writer *const writers[] = {write_text, write_markdown, write_json, write_svg};
    struct profile_options options = profile_options_from(&settings->profile, arguments->files);
    struct selection sides[2];
    size_t format = 0;
    int status = 0;

    while (format < ARRAY_SIZE(formats) && strcasecmp(formats[format], settings->format) != 0)
        format++;
    if (format == ARRAY_SIZE(formats))
        return error_set(error, EX_USAGE,
                         "there is no format '%s'; the formats are text, markdown, json and svg",
                         settings->format);

    /* One side may have only its stored names, which know no inlining; so neither uses any. */
    options.detail = PROFILE_STACKS;
    options.no_inline = true;
    for (int side = 0; side < 2; side++) {
        sides[side] = (struct selection){.profile = profile_new(&options), .cpu = EVERY_CPU};
        status = status ? status
                        : profile_read_log(sides[side].profile, arguments->operands.words[side]);
        sides[side].event = first_sampled_event(sides[side].profile);
    }
    status = status ? status : check_comparable(sides);
    if (!status)
        status = compare(settings, sides, writers[format], error) |
                 quality_gate(sides[0].profile, &settings->limits) |
                 quality_gate(sides[1].profile, &settings->limits);
    profile_free(sides[0].profile);
    profile_free(sides[1].profile);
    return error->status ? error->status : status;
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
                {&symbols_group, offsetof(struct settings, profile)},
                {&filter_group, offsetof(struct settings, profile)},
                {&quality_options, offsetof(struct settings, limits)}},
    .run = diff,
};
REGISTER_COMMAND(diff_command);
