/* One self-contained page. This file writes the data; page.js does the rest. */
#include "host/report/amount.h"
#include "host/report/facts.h"
#include "host/report/flame.h"
#include "host/report/timeline.h"
#include "host/util/json.h"
#include "host/util/map.h"

enum {
    TIME_BINS = 1000
};

extern const char html_page[], html_style[], html_script[];

static void begin_list(struct json *json, const char *key)
{
    json_gap(json, "\n");
    json_open(json, key, '[');
}

static void write_fact(struct json *json, char *text)
{
    if (text)
        json_text(json, NULL, text);
    free(text);
}

static void write_facts(struct json *json, const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    text_list runs = describe_runs(profile);
    struct ranking ranking;

    begin_list(json, "facts");
    if (selection->event != PROFILE_NONE)
        write_fact(json, describe_event(&profile->events[selection->event]));
    write_fact(json, describe_samples(&profile->quality));
    array_each (line, &runs)
        write_fact(json, *line);
    array_free(&runs);
    ranking_build(&ranking, selection);
    write_fact(json, describe_missing_symbols(profile, &ranking));
    ranking_free(&ranking);
    json_close(json, ']');
}

static void write_names(struct json *json, const struct profile *profile)
{
    begin_list(json, "images");
    for (uint32_t id = 0; id < profile->image_count; id++) {
        json_text(json, NULL, profile->images[id].name);
        json_unsigned(json, NULL, profile->images[id].code_end ? image_colour(profile, id) : 0);
    }
    json_close(json, ']');
    begin_list(json, "functions");
    for (size_t id = 0; id < profile->function_count; id++) {
        json_text(json, NULL, profile->functions[id].name);
        json_unsigned(json, NULL, profile->functions[id].image + 1);
    }
    json_close(json, ']');
}

static void write_moments(struct json *json, const struct profile *profile,
                          const struct timeline *timeline)
{
    begin_list(json, "loads");
    for (const struct profile_load *load = profile->loads;
         load < profile->loads + profile->load_count; load++) {
        double time = timeline_time(timeline, load->log, load->loaded_tsc);

        if (time > 0) {
            json_decimals(json, NULL, time, 6);
            json_unsigned(json, NULL, load->image);
        }
    }
    json_close(json, ']');
    begin_list(json, "marks");
    for (const struct profile_mark *mark = profile->marks;
         mark < profile->marks + profile->mark_count; mark++) {
        json_decimals(json, NULL, timeline_time(timeline, mark->log, mark->tsc), 6);
        json_unsigned(json, NULL, mark->kind);
        json_text(json, NULL, mark->text);
    }
    json_close(json, ']');
}

/* Samples of one path, CPU and slice of time become one cell. */
static void write_cells(struct json *json, const struct profile *profile,
                        const struct timeline *timeline)
{
    const double duration = timeline->duration;
    struct map cells = {0};

    array_each (sample, &timeline->samples) {
        uint32_t node = timeline->node_of_stack.items[sample->stack];
        double place =
            duration > 0 ? timeline_time(timeline, sample->log, sample->tsc) / duration : 0;
        uint32_t bin = MIN((uint32_t)(place * (double)TIME_BINS), TIME_BINS - 1U);

        if (node != PROFILE_NONE)
            *map_slot(&cells,
                      map_pair(node, profile->stacks[sample->stack]->cpu * (uint32_t)TIME_BINS +
                                         bin)) += sample->cost;
    }
    begin_list(json, "cells");
    map_each (cell, &cells) {
        json_unsigned(json, NULL, cell->key >> 32);
        json_unsigned(json, NULL, (uint32_t)cell->key);
        json_unsigned(json, NULL, cell->value);
    }
    json_close(json, ']');
    map_free(&cells);
}

static void write_data(struct report *report)
{
    const struct profile *profile = report->profile;
    struct timeline *timeline = report->state;
    struct selection selection = select_only_event(report);
    struct json *json = &(struct json){.out = report->out, .compact = true};

    timeline_build(timeline, &selection);
    json_open(json, NULL, '{');
    json_text(json, "title", report_title(report));
    write_facts(json, &selection);
    write_names(json, profile);
    write_moments(json, profile, timeline);
    begin_list(json, "nodes");
    array_each (node, &timeline->nodes) {
        json_unsigned(json, NULL, node->parent + 1);
        json_unsigned(json, NULL, node->function);
    }
    json_close(json, ']');
    write_cells(json, profile, timeline);
    json_unsigned(json, "cpus", MAX(profile->cpu_count, 1U));
    json_unsigned(json, "bins", TIME_BINS);
    json_decimals(json, "duration", timeline->duration, 6);
    json_flag(json, "calibrated", timeline->is_calibrated);
    json_text(json, "unit",
              unit_name(selection.event == PROFILE_NONE ? PROFILE_UNIT_SAMPLES
                                                        : profile->events[selection.event].unit));
    json_close(json, '}');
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
