#include "host/report/diff_formats.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "host/report/amount.h"
#include "host/report/flame.h"
#include "host/report/table.h"
#include "host/util/escape.h"

static const struct profile_event *event_of(const struct selection *side)
{
    return &side->profile->events[side->event];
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

    snprintf(row.share.text, sizeof(row.share.text), "%+.2f%%", change_percent(comparison, change));
    return row;
}

/* The total, and then the functions at both ends of the order. NULL after the last. */
static const struct change *next_shown(uint64_t top, const struct comparison *comparison,
                                       const struct change *last)
{
    const struct change *first = comparison->changes.items,
                        *end = first + comparison->changes.count;

    if (!last)
        return &comparison->total;
    for (const struct change *change = last == &comparison->total ? first : last + 1; change < end;
         change++) {
        if (change_size(change) != 0 &&
            (uint64_t)(change_size(change) > 0 ? change - first : end - 1 - change) < top)
            return change;
    }
    return NULL;
}

/* How the runs of both sides ended. */
static text_list describe_sides(const struct comparison *comparison)
{
    text_list lines = describe_endings(comparison->sides[0].profile, false),
              later = describe_endings(comparison->sides[1].profile, false);

    array_append(&lines, later.items, later.count);
    array_free(&later);
    return lines;
}

static void write_text(struct output *out, const struct comparison *comparison, uint64_t top)
{
    struct screen screen = screen_of(out);
    struct table table = {.alignment = "rrrrlll"};

    output_text(out, "Self cost in ");
    output_escaped(out, event_of(comparison->sides)->name, ESCAPE_TEXT);
    output_text(out, "; shares are of the base's total.\n\n");
    table_row(&table, STYLE_BOLD, "Share", "Change", "Base", "New", "Verdict", "Function", "Image");
    for (const struct change *change = NULL; (change = next_shown(top, comparison, change));) {
        struct row row = row_of(comparison, change);

        table_row(&table,
                  change_is_noise(change)   ? STYLE_PLAIN
                  : change_size(change) > 0 ? STYLE_RED
                                            : STYLE_BLUE,
                  row.share.text, row.change.text, row.base.text, row.new.text, row.verdict,
                  change->name, change->image);
    }
    table_finish(&table, &screen);

    text_list endings = describe_sides(comparison);

    array_each (line, &endings)
        output_printf(out, "%s%s\n", line == endings.items ? "\n" : "", *line);
    text_list_free(&endings);
}

/* `text` is escaped for a terminal already. */
static void write_markdown_text(struct output *out, const char *text)
{
    for (const char *letter = text; *letter; letter++) {
        if (ispunct((unsigned char)*letter) &&
            !(*letter == '_' && letter > text && isalnum((unsigned char)letter[-1])))
            output_printf(out, "&#%d;", *letter);
        else
            output_char(out, *letter);
    }
}

static void write_markdown_cell(struct output *out, const char *name)
{
    char *text = escape_copy(name, ESCAPE_TEXT);

    write_markdown_text(out, text);
    output_text(out, " | ");
    free(text);
}

static void write_markdown(struct output *out, const struct comparison *comparison, uint64_t top)
{
    output_text(out, "| Function | Image | Share of base | Change | Base | New | Verdict "
                     "|\n|---|---|--:|--:|--:|--:|---|\n");
    for (const struct change *change = NULL; (change = next_shown(top, comparison, change));) {
        struct row row = row_of(comparison, change);
        const char *stress = change_is_noise(change) ? "" : "**";

        output_text(out, "| ");
        write_markdown_cell(out, change->name);
        write_markdown_cell(out, change->image);
        output_printf(out, "%s | %s | %s | %s | %s%s%s |\n", row.share.text, row.change.text,
                      row.base.text, row.new.text, stress, row.verdict, stress);
    }

    text_list endings = describe_sides(comparison);

    array_each (line, &endings) {
        output_text(out, line == endings.items ? "\n- " : "- ");
        write_markdown_text(out, *line);
        output_char(out, '\n');
    }
    text_list_free(&endings);
}

static void write_json_change(struct json *json, const char *key,
                              const struct comparison *comparison, const struct change *change)
{
    json_open(json, key, '{');
    json_text(json, "name", change->name);
    json_text(json, "image", change->image);
    json_decimals(json, "base", change->costs[0], 0);
    json_decimals(json, "new", change->costs[1], 0);
    json_decimals(json, "percent", change_percent(comparison, change), 4);
    json_flag(json, "noise", change_is_noise(change));
    json_close(json, '}');
}

static void write_json(struct output *out, const struct comparison *comparison, uint64_t top)
{
    struct json json = {.out = out};

    (void)top;
    json_open(&json, NULL, '{');
    json_unsigned(&json, "schema", 1);
    json_text(&json, "event", event_of(comparison->sides)->name);
    json_text(&json, "unit", unit_name(event_of(comparison->sides)->unit));
    for (int side = 0; side < 2; side++) {
        json_gap(&json, "\n ");
        write_runs_json(&json, side ? "new_logs" : "base_logs", comparison->sides[side].profile);
    }
    json_gap(&json, "\n ");
    write_json_change(&json, "total", comparison, &comparison->total);
    json_gap(&json, "\n ");
    json_open(&json, "functions", '[');
    array_each (change, &comparison->changes) {
        json_gap(&json, "\n  ");
        write_json_change(&json, NULL, comparison, change);
    }
    json_close(&json, ']');
    json_close(&json, '}');
    output_char(out, '\n');
}

static uint32_t colour_by_change(const void *context, uint32_t function)
{
    const struct change *change = comparison_find(context, function);
    uint32_t pale = (uint32_t)(200 - 110 * MIN(fabs(change_percent(context, change)) / 5, 1));

    if (change_is_noise(change))
        return 0xE4E4E4;
    return change_size(change) > 0 ? 0xFF0000 | pale << 8 | pale
                                   : pale << 16 | (pale + 20) << 8 | 0xFF;
}

static void write_svg(struct output *out, const struct comparison *comparison, uint64_t top)
{
    text_list notes = describe_sides(comparison), lines = {0};

    (void)top;
    array_push(&lines, xstrdup("Widths are the new profile's. Self cost grew where it is red, and "
                               "shrank where it is blue."));
    array_append(&lines, notes.items, notes.count);
    flame_write(out, &comparison->sides[1],
                &(struct flame_style){lbasename(comparison->sides[1].profile->logs[0].name), lines,
                                      colour_by_change, comparison});
    text_list_free(&lines);
    array_free(&notes);
}

const struct diff_format *diff_format_at(size_t index)
{
    static const struct diff_format formats[] = {
        {"text", "a table of the greatest changes", write_text},
        {"markdown", "the same, for a pull request", write_markdown},
        {"json", "every function's change", write_json},
        {"svg", "a red and blue flame graph", write_svg},
    };

    return index < ARRAY_SIZE(formats) ? &formats[index] : NULL;
}
