/* One self-contained page. This file writes the data; page.js does the rest. */
#include <inttypes.h>

#include "host/report/amount.h"
#include "host/report/facts.h"
#include "host/report/flame.h"
#include "host/report/timeline.h"
#include "host/util/escape.h"
#include "host/util/map.h"

enum {
    TIME_BINS = 1000
};

extern const char html_page[], html_style[], html_script[];

static void put_number(struct output *out, uint64_t value)
{
    output_decimal(out, value);
    output_char(out, ',');
}

static void put_text(struct output *out, const char *text)
{
    output_json_string(out, text);
    output_char(out, ',');
}

static void end_list(struct output *out)
{
    output_text(out, "0],\n"); /* so that every item can end with a comma; the page drops it */
}

static void write_fact(struct output *out, char *text)
{
    if (text)
        put_text(out, text);
    free(text);
}

static void write_facts(struct output *out, const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    text_list runs = describe_runs(profile);
    struct ranking ranking;

    output_text(out, "\"facts\":[");
    if (selection->event != PROFILE_NONE)
        write_fact(out, describe_event(&profile->events[selection->event]));
    write_fact(out, describe_samples(&profile->quality));
    array_each (line, &runs)
        write_fact(out, *line);
    array_free(&runs);
    ranking_build(&ranking, selection);
    write_fact(out, describe_missing_symbols(profile, &ranking));
    ranking_free(&ranking);
    end_list(out);
}

static void write_names(struct output *out, const struct profile *profile)
{
    output_text(out, "\"images\":[");
    for (uint32_t id = 0; id < profile->image_count; id++) {
        put_text(out, profile->images[id].name);
        put_number(out, profile->images[id].code_end ? image_colour(profile, id) : 0);
    }
    end_list(out);
    output_text(out, "\"functions\":[");
    for (size_t id = 0; id < profile->function_count; id++) {
        put_text(out, profile->functions[id].name);
        put_number(out, profile->functions[id].image + 1);
    }
    end_list(out);
}

static void write_moments(struct output *out, const struct profile *profile,
                          const struct timeline *timeline)
{
    output_text(out, "\"loads\":[");
    for (const struct profile_load *load = profile->loads;
         load < profile->loads + profile->load_count; load++) {
        double time = timeline_time(timeline, load->log, load->loaded_tsc);

        if (time > 0)
            output_printf(out, "%.6f,%" PRIu32 ",", time, load->image);
    }
    end_list(out);
    output_text(out, "\"marks\":[");
    for (const struct profile_mark *mark = profile->marks;
         mark < profile->marks + profile->mark_count; mark++) {
        output_printf(out, "%.6f,%u,", timeline_time(timeline, mark->log, mark->tsc), mark->kind);
        put_text(out, mark->text);
    }
    end_list(out);
}

/* Samples of one path, CPU and slice of time become one cell. */
static void write_cells(struct output *out, const struct profile *profile,
                        const struct timeline *timeline)
{
    const double duration = timeline->duration;
    struct map cells = {0};

    array_each (sample, &timeline->samples) {
        uint32_t node = timeline->node_of_stack.items[sample->stack];
        double place =
            duration > 0 ? timeline_time(timeline, sample->log, sample->tsc) / duration : 0;
        uint32_t bin = MIN((uint32_t)(place * TIME_BINS), TIME_BINS - 1U);

        if (node != PROFILE_NONE)
            *map_slot(&cells,
                      map_pair(node, profile->stacks[sample->stack]->cpu * (uint32_t)TIME_BINS +
                                         bin)) += sample->cost;
    }
    output_text(out, "\"cells\":[");
    map_each (cell, &cells) {
        put_number(out, cell->key >> 32);
        put_number(out, (uint32_t)cell->key);
        put_number(out, cell->value);
    }
    end_list(out);
    map_free(&cells);
}

static void write_data(struct report *report)
{
    const struct profile *profile = report->profile;
    struct timeline *timeline = report->state;
    struct selection selection = select_only_event(report);
    struct output *out = report->out;

    timeline_build(timeline, &selection);
    output_text(out, "{\"title\":");
    put_text(out, report_title(report));
    write_facts(out, &selection);
    write_names(out, profile);
    write_moments(out, profile, timeline);
    output_text(out, "\"nodes\":[");
    array_each (node, &timeline->nodes) {
        put_number(out, node->parent + 1);
        put_number(out, node->function);
    }
    end_list(out);
    write_cells(out, profile, timeline);
    output_printf(
        out,
        "\"cpus\":%" PRIu32 ",\"bins\":%d,\"duration\":%.6f,\"calibrated\":%d,\"unit\":\"%s\"}",
        MAX(profile->cpu_count, 1U), TIME_BINS, timeline->duration, timeline->is_calibrated,
        unit_name(selection.event == PROFILE_NONE ? PROFILE_UNIT_SAMPLES
                                                  : profile->events[selection.event].unit));
}

/* The page has three gaps, each marked by an @: for the style, the data and the script. */
static bool write_html(struct report *report)
{
    const char *rest = html_page;

    for (int gap = 0; gap < 3; gap++) {
        size_t length = strcspn(rest, "@");

        output_bytes(report->out, rest, length);
        rest += length + 1;
        if (gap == 1)
            write_data(report);
        else
            output_text(report->out, gap ? html_script : html_style);
    }
    output_text(report->out, rest);
    return true;
}

static const struct plugin html_plugin = {
    .format = "html",
    .summary = "a page with a flame graph, a timeline and a table",
    .detail = PROFILE_STACKS | PROFILE_BY_CPU,
    .state_size = sizeof(struct timeline),
    .process = timeline_process,
    .shows_ending = true,
    .write = write_html,
    .shutdown = timeline_shutdown,
};
REGISTER_PLUGIN(html_plugin);
