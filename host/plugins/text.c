/* The default report: where the time went, on one screen. */
#include <inttypes.h>
#include <stdio.h>

#include "host/report/amount.h"
#include "host/report/facts.h"
#include "host/report/hot_path.h"
#include "host/report/table.h"
#include "host/util/escape.h"

enum {
    LABEL_WIDTH = 9,
    SHARE_WIDTH = 8,       /* "100.0%" and a gap */
    FILE_PATH_WIDTH = 100, /* where a call path wraps when there is no terminal */
    FIXED_ROWS = 14,       /* the heading, the titles, blank lines, advice and the next prompt */
    MAX_MARKS = 20,
};

/* Callees that keep this much of their caller's cost share a line of the hottest path. */
static const double SAME_LINE_RATIO = 0.95;

struct row_limits {
    size_t images, functions, path;
};

static struct row_limits choose_row_limits(const struct report *report, const struct screen *screen,
                                           const struct ranking *ranking)
{
    size_t asked = report->options->max_rows;
    struct row_limits limits = {.images = 10, .functions = 25, .path = SIZE_MAX};

    if (asked)
        return (struct row_limits){asked, asked, SIZE_MAX};
    if (report->options->brief)
        limits = (struct row_limits){.images = 5, .functions = 10, .path = 5};
    if (screen->rows) {
        size_t rows = MAX(screen->rows, (size_t)24) - FIXED_ROWS;

        limits.images = MIN(MIN(limits.images, ranking->images.count), (rows + 2) / 4);
        limits.path = MIN(limits.path, rows / 4);
        limits.functions = MIN(limits.functions, rows - limits.images - limits.path);
    }
    return limits;
}

/* Frees `text`. */
static void write_fact(const struct screen *screen, const char *label, char *text)
{
    char *line = xasprintf("%-*s%s", LABEL_WIDTH, label, text);

    screen_paragraph(screen, line, LABEL_WIDTH);
    free(line);
    free(text);
}

static void write_title(const struct screen *screen, const char *title)
{
    output_char(screen->out, '\n');
    screen_style(screen, STYLE_BOLD);
    output_text(screen->out, title);
    screen_style(screen, STYLE_PLAIN);
    output_char(screen->out, '\n');
}

static void write_costs(const struct screen *screen, const struct selection *selection,
                        const struct ranking *ranking, const ranked_list *list, size_t limit)
{
    const struct profile *profile = selection->profile;
    enum profile_unit unit = profile->events[selection->event].unit;
    bool of_images = list == &ranking->images;
    struct table table = {.alignment = "rrrll"};
    char heading[16];

    /* Padded to the widest that they can be, so that the two tables line up. */
    snprintf(heading, sizeof(heading), "%7s", unit_heading(unit));
    table_row(&table, STYLE_BOLD, "  Self", " Total", heading, of_images ? "Image" : "Function",
              of_images ? NULL : "Image");
    for (size_t i = 0; i < MIN(limit, list->count); i++) {
        const struct ranked *entry = &list->items[i];

        table_row(&table, STYLE_PLAIN, amount_of_share(entry->self.cost, ranking->total.cost).text,
                  amount_of_share(entry->total.cost, ranking->total.cost).text,
                  amount_of_cost((double)entry->self.cost, unit).text, entry->name,
                  of_images ? NULL : function_image_name(profile, entry->function));
    }
    output_char(screen->out, '\n');
    table_finish(&table, screen);
}

/* Writes names joined by " > ". If they do not fit, the outer ones but the first are left out. */
static void write_calls(struct output *out, char *const *names, size_t count, size_t width)
{
    static const char gap[] = " > ... > ";
    size_t first = count - 1;
    size_t used = text_width(names[first]);

    while (first && used + text_width(names[first - 1]) + strlen(" > ") <= width)
        used += text_width(names[--first]) + strlen(" > ");
    if (first) {
        size_t lead = text_width(names[0]) + strlen(gap);

        while (first < count - 1 && used + lead > width)
            used -= text_width(names[first++]) + strlen(" > ");
        if (used + lead <= width)
            output_printf(out, "%s%s", names[0], gap);
        else if (used + strlen("... > ") <= width)
            output_text(out, "... > ");
    }
    for (size_t i = first; i < count; i++) {
        output_clipped(out, names[i], width);
        output_text(out, i + 1 < count ? " > " : "\n");
    }
}

/* The step after the last one on the line that starts at `first`. */
static size_t line_end(const hot_path *path, char *const *names, size_t first, size_t wrap_width)
{
    double floor = SAME_LINE_RATIO * (double)path->items[first].cost;
    size_t used = text_width(names[first]);
    size_t end = first + 1;

    for (; end < path->count && (double)path->items[end].cost >= floor; end++) {
        used += strlen(" > ") + text_width(names[end]);
        if (used > wrap_width)
            break;
    }
    return end;
}

static void write_hot_path(const struct screen *screen, const struct selection *selection,
                           uint64_t total, size_t max_lines)
{
    hot_path path = hot_path_find(selection);
    size_t width = MAX(screen->columns ? screen->columns : FILE_PATH_WIDTH, 20U) - SHARE_WIDTH;
    ARRAY(char *) names = {0};
    ARRAY(size_t) ends = {0};

    array_each (step, &path)
        array_push(&names,
                   escape_copy(selection->profile->functions[step->function].name, ESCAPE_TEXT));
    for (size_t end = 0; end < names.count;) {
        end = line_end(&path, names.items, end, width);
        array_push(&ends, end);
    }

    /* With too many lines, the first stands for all the outer ones. */
    write_title(screen, "Hottest path");
    size_t first = 0;
    for (size_t line = ends.count - MIN(ends.count, max_lines); line < ends.count; line++) {
        size_t end = ends.items[line];
        bool may_clip = screen->columns || end - first > 1;

        output_printf(screen->out, "%6s  ", amount_of_share(path.items[end - 1].cost, total).text);
        write_calls(screen->out, names.items + first, end - first, may_clip ? width : SIZE_MAX);
        first = end;
    }

    array_each (name, &names)
        free(*name);
    array_free(&names);
    array_free(&ends);
    array_free(&path);
}

static void write_selection(const struct report *report, const struct screen *screen,
                            const struct selection *selection)
{
    struct ranking ranking;

    ranking_build(&ranking, selection);
    if (ranking.total.samples) {
        struct row_limits limits = choose_row_limits(report, screen, &ranking);
        char *advice = describe_missing_symbols(report->profile, &ranking);

        if (selection->cpu != EVERY_CPU)
            output_printf(screen->out, "\nCPU %" PRIu32 ": %" PRIu64 " samples\n", selection->cpu,
                          ranking.total.samples);
        write_costs(screen, selection, &ranking, &ranking.images, limits.images);
        write_costs(screen, selection, &ranking, &ranking.functions, limits.functions);
        write_hot_path(screen, selection, ranking.total.cost, limits.path);
        if (advice) {
            output_char(screen->out, '\n');
            screen_paragraph(screen, advice, 0);
        }
        free(advice);
    }
    ranking_free(&ranking);
}

static void write_event(const struct report *report, const struct screen *screen, uint32_t event)
{
    struct selection selection = select_event(report, event);

    if (!report->options->split_cpus) {
        write_selection(report, screen, &selection);
        return;
    }
    for (selection.cpu = 0; selection.cpu < report->profile->cpu_count; selection.cpu++)
        write_selection(report, screen, &selection);
}

static void write_marks(const struct report *report, const struct screen *screen)
{
    const struct profile *profile = report->profile;
    size_t limit = report->options->max_rows ? report->options->max_rows : MAX_MARKS;
    struct table table = {.alignment = "rrl"};

    if (!profile->mark_count || profile->log_count != 1)
        return;

    const struct profile_log *log = &profile->logs[0];
    table_row(&table, STYLE_BOLD, "At", "Until next", "Mark");
    for (size_t i = 0; i < MIN(limit, profile->mark_count); i++) {
        uint64_t at = MAX(profile->marks[i].tsc, log->first_tsc);
        uint64_t next = i + 1 < profile->mark_count ? profile->marks[i + 1].tsc : log->last_tsc;

        table_row(&table, STYLE_PLAIN, amount_of_ticks(at - log->first_tsc, log->tsc_hz).text,
                  amount_of_ticks(MAX(next, at) - at, log->tsc_hz).text, profile->marks[i].text);
    }
    output_char(screen->out, '\n');
    table_finish(&table, screen);
    if (profile->mark_count > limit)
        output_printf(screen->out, "and %zu more marks\n", profile->mark_count - limit);
}

static bool write_text(struct report *report)
{
    const struct profile *profile = report->profile;
    struct screen screen = screen_of(report->out);
    text_list runs = describe_runs(profile);
    size_t sampled = 0;

    if (report->options->title)
        write_fact(&screen, "Title", escape_copy(report->options->title, ESCAPE_TEXT));
    for (size_t event = 0; event < profile->event_count; event++) {
        if (profile->events[event].sampled)
            write_fact(&screen, "Event", describe_event(&profile->events[event]));
        sampled += profile->events[event].total.samples != 0;
    }
    write_fact(&screen, "Samples", describe_samples(&profile->quality));
    array_each (line, &runs)
        write_fact(&screen, line == runs.items ? "Run" : "", *line);
    array_free(&runs);

    for (uint32_t event = 0; event < profile->event_count; event++) {
        if (!profile->events[event].total.samples)
            continue;
        if (sampled > 1) {
            output_char(report->out, '\n');
            write_fact(&screen, "Event", escape_copy(profile->events[event].name, ESCAPE_TEXT));
        }
        write_event(report, &screen, event);
    }
    if (!sampled)
        output_text(report->out, "\nThere are no samples to report.\n");
    if (!report->options->brief)
        write_marks(report, &screen);
    return true;
}

static const struct plugin text_plugin = {
    .format = "text",
    .summary = "images, functions and the hottest path, on one screen",
    .detail = PROFILE_STACKS,
    .shows_ending = true,
    .write = write_text,
};
REGISTER_PLUGIN(text_plugin);
