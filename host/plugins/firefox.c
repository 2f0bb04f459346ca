/* The Firefox Profiler's processed format, at version 48, which it upgrades. A CPU is a thread. */
#include <inttypes.h>

#include "format/extension.h"
#include "host/report/facts.h"
#include "host/report/timeline.h"
#include "host/util/diag.h"
#include "host/util/json.h"
#include "host/util/map.h"

enum marker_phase {
    PHASE_INSTANT = 0,
    PHASE_START = 2,
    PHASE_END = 3,
};

/* One column of a table: `value` is written for each `i` below `count`. */
#define COLUMN(json, key, count, value)                                                            \
    do {                                                                                           \
        json_open(json, key, '[');                                                                 \
        for (size_t i = 0; i < (count); i++)                                                       \
            (value);                                                                               \
        json_close(json, ']');                                                                     \
    } while (0)

static void put_index(struct json *json, uint32_t index)
{
    if (index == PROFILE_NONE)
        json_text(json, NULL, NULL);
    else
        json_unsigned(json, NULL, index);
}

static void put_empty_list(struct json *json, const char *key)
{
    json_open(json, key, '[');
    json_close(json, ']');
}

static void end_table(struct json *json, size_t length)
{
    json_unsigned(json, "length", length);
    json_close(json, '}');
    json_gap(json, "\n");
}

/* One CPU's samples, and the nodes of the timeline that they need. */
struct thread {
    uint32_t cpu;
    ARRAY(struct timed_sample) samples;
    ARRAY(struct path_node) nodes;
    struct map node_numbers; /* from the timeline's to ours, plus 1 */
};

static int by_time(const void *left_item, const void *right_item)
{
    const struct timed_sample *left = left_item, *right = right_item;

    return left->log != right->log ? COMPARE(left->log, right->log)
                                   : COMPARE(left->tsc, right->tsc);
}

/* The viewer needs each node after its parent. */
static uint32_t adopt_node(struct thread *thread, const struct timeline *timeline, uint32_t node)
{
    uint32_t missing[PROFILE_MAX_FRAMES + 1];
    size_t count = 0;
    uint64_t number = 0;

    for (; node != PROFILE_NONE && !(number = map_get(&thread->node_numbers, node));
         node = timeline->nodes.items[node].parent)
        missing[count++] = node;
    while (count--) {
        array_push(&thread->nodes,
                   (struct path_node){(uint32_t)number - 1,
                                      timeline->nodes.items[missing[count]].function});
        number = *map_slot(&thread->node_numbers, missing[count]) = thread->nodes.count;
    }
    return (uint32_t)number - 1;
}

static void write_samples(struct json *json, const struct timeline *timeline, struct thread *thread,
                          struct profile_count *written)
{
    const struct profile *profile = timeline->profile;
    const struct timed_sample *mine = thread->samples.items;
    const size_t count = thread->samples.count;

    array_sort(&thread->samples, by_time);
    json_open(json, "samples", '{');
    json_text(json, "weightType", "samples");
    COLUMN(
        json, "stack", count,
        json_unsigned(json, NULL,
                      adopt_node(thread, timeline, timeline->node_of_stack.items[mine[i].stack])));
    COLUMN(json, "time", count,
           json_millionths(
               json, NULL,
               (uint64_t)MIN(timeline_time(timeline, mine[i].log, mine[i].tsc) * 1e6, 1e19)));
    COLUMN(json, "weight", count,
           json_unsigned(json, NULL,
                         next_mean_samples(profile, profile->stacks[mine[i].stack]->event, written,
                                           (struct profile_count){1, mine[i].cost})));
    end_table(json, count);
}

/* The strings are the functions' names, then the images', then the marks'. */
static void write_marks(struct json *json, const struct timeline *timeline, uint32_t cpu)
{
    const struct profile *profile = timeline->profile;
    static const enum marker_phase phases[] = {PHASE_INSTANT, PHASE_START, PHASE_END};
    ARRAY(struct profile_mark *) mine = {0};

    for (size_t i = 0; i < profile->mark_count; i++) {
        if (profile->marks[i].cpu == cpu && profile->marks[i].kind <= MARK_END)
            array_push(&mine, &profile->marks[i]);
    }
    json_open(json, "markers", '{');
    COLUMN(json, "name", mine.count,
           json_unsigned(json, NULL,
                         profile->function_count + profile->image_count +
                             (size_t)(mine.items[i] - profile->marks)));
    COLUMN(json, "startTime", mine.count,
           json_decimals(json, NULL,
                         timeline_time(timeline, mine.items[i]->log, mine.items[i]->tsc), 6));
    COLUMN(json, "endTime", mine.count,
           json_decimals(json, NULL,
                         timeline_time(timeline, mine.items[i]->log, mine.items[i]->tsc), 6));
    COLUMN(json, "phase", mine.count, json_unsigned(json, NULL, phases[mine.items[i]->kind]));
    COLUMN(json, "category", mine.count, json_unsigned(json, NULL, 0));
    COLUMN(json, "data", mine.count, json_text(json, NULL, NULL));
    end_table(json, mine.count);
    array_free(&mine);
}

static void write_functions(struct json *json, const struct profile *profile)
{
    size_t count = profile->function_count;

    json_open(json, "frameTable", '{');
    COLUMN(json, "func", count, json_unsigned(json, NULL, i));
    COLUMN(json, "address", count, json_signed(json, NULL, -1));
    COLUMN(json, "inlineDepth", count, json_unsigned(json, NULL, 0));
    COLUMN(json, "category", count, json_unsigned(json, NULL, 1));
    COLUMN(json, "subcategory", count, json_unsigned(json, NULL, 0));
    COLUMN(json, "nativeSymbol", count, json_text(json, NULL, NULL));
    COLUMN(json, "innerWindowID", count, json_text(json, NULL, NULL));
    COLUMN(json, "implementation", count, json_text(json, NULL, NULL));
    COLUMN(json, "line", count, json_text(json, NULL, NULL));
    COLUMN(json, "column", count, json_text(json, NULL, NULL));
    end_table(json, count);
    json_open(json, "funcTable", '{');
    COLUMN(json, "name", count, json_unsigned(json, NULL, i));
    COLUMN(json, "resource", count, json_signed(json, NULL, (int32_t)profile->functions[i].image));
    COLUMN(json, "isJS", count, json_flag(json, NULL, false));
    COLUMN(json, "relevantForJS", count, json_flag(json, NULL, false));
    COLUMN(json, "fileName", count, json_text(json, NULL, NULL));
    COLUMN(json, "lineNumber", count, json_text(json, NULL, NULL));
    COLUMN(json, "columnNumber", count, json_text(json, NULL, NULL));
    end_table(json, count);
    json_open(json, "resourceTable", '{');
    COLUMN(json, "name", profile->image_count, json_unsigned(json, NULL, count + i));
    COLUMN(json, "lib", profile->image_count, json_text(json, NULL, NULL));
    COLUMN(json, "host", profile->image_count, json_text(json, NULL, NULL));
    COLUMN(json, "type", profile->image_count, json_unsigned(json, NULL, 0));
    end_table(json, profile->image_count);
    COLUMN(json, "stringArray", count + profile->image_count + profile->mark_count,
           json_text(json, NULL,
                     i < count ? profile->functions[i].name
                     : i - count < profile->image_count
                         ? profile->images[i - count].name
                         : profile->marks[i - count - profile->image_count].text));
}

static void write_thread(struct json *json, const struct timeline *timeline, struct thread *thread,
                         struct profile_count *written)
{
    const uint32_t cpu = thread->cpu;
    char *name = xasprintf("CPU %" PRIu32, cpu);

    json_open(json, NULL, '{');
    json_text(json, "name", name);
    free(name);
    json_unsigned(json, "tid", cpu);
    json_text(json, "pid", "0");
    json_flag(json, "isMainThread", !cpu);
    json_text(json, "processType", "default");
    json_unsigned(json, "processStartupTime", 0);
    json_text(json, "processShutdownTime", NULL);
    json_unsigned(json, "registerTime", 0);
    json_text(json, "unregisterTime", NULL);
    put_empty_list(json, "pausedRanges");
    write_samples(json, timeline, thread, written);
    write_marks(json, timeline, cpu);
    json_open(json, "stackTable", '{');
    COLUMN(json, "frame", thread->nodes.count,
           json_unsigned(json, NULL, thread->nodes.items[i].function));
    COLUMN(json, "prefix", thread->nodes.count, put_index(json, thread->nodes.items[i].parent));
    COLUMN(json, "category", thread->nodes.count, json_unsigned(json, NULL, 1));
    COLUMN(json, "subcategory", thread->nodes.count, json_unsigned(json, NULL, 0));
    end_table(json, thread->nodes.count);
    write_functions(json, timeline->profile);
    json_open(json, "nativeSymbols", '{');
    put_empty_list(json, "libIndex");
    put_empty_list(json, "address");
    put_empty_list(json, "name");
    put_empty_list(json, "functionSize");
    end_table(json, 0);
    json_close(json, '}');
}

/* CPU 0 is the main thread. Any other is left out if nothing happened on it. */
static void write_threads(struct json *json, const struct timeline *timeline)
{
    const struct profile *profile = timeline->profile;
    ARRAY(struct thread) threads = {0};
    struct profile_count written = {0};

    array_add(&threads);
    array_each (sample, &timeline->samples) {
        struct thread *thread = array_slot(&threads, profile->stacks[sample->stack]->cpu);

        thread->cpu = profile->stacks[sample->stack]->cpu;
        if (timeline->node_of_stack.items[sample->stack] != PROFILE_NONE)
            array_push(&thread->samples, *sample);
    }
    for (size_t i = 0; i < profile->mark_count; i++)
        array_slot(&threads, profile->marks[i].cpu)->cpu = profile->marks[i].cpu;
    array_each (thread, &threads) {
        if (thread->cpu || thread == threads.items)
            write_thread(json, timeline, thread, &written);
        array_free(&thread->samples);
        array_free(&thread->nodes);
        map_free(&thread->node_numbers);
    }
    array_free(&threads);
}

static void write_category(struct json *json, const char *name, const char *colour)
{
    json_open(json, NULL, '{');
    json_text(json, "name", name);
    json_text(json, "color", colour);
    COLUMN(json, "subcategories", 1, json_text(json, NULL, "Other"));
    json_close(json, '}');
}

/* The viewer lists these under "Profile Info". */
static void write_extra(struct json *json, const struct profile *profile)
{
    text_list runs = describe_runs(profile);

    json_open(json, "extra", '[');
    json_open(json, NULL, '{');
    json_text(json, "label", "pmckit");
    json_open(json, "entries", '[');
    array_each (line, &runs) {
        json_open(json, NULL, '{');
        json_text(json, "label", "Run");
        json_text(json, "format", "string");
        json_text(json, "value", *line);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
    json_close(json, ']');
    text_list_free(&runs);
}

static void write_meta(struct json *json, const struct report *report,
                       const struct timeline *timeline)
{
    const struct profile *profile = report->profile;
    const double interval =
        timeline->duration * profile->cpu_count / (double)MAX(timeline->samples.count, 1U);
    text_list failures = describe_endings(profile, true);
    char *product =
        xasprintf("%s%s", report_title(report), failures.count ? " (a run failed)" : "");

    json_open(json, "meta", '{');
    json_text(json, "product", product);
    json_decimals(json, "interval", MAX(interval, 1e-6), 6);
    json_decimals(json, "startTime", (double)profile->logs[0].wall_seconds * 1e3, 0);
    json_unsigned(json, "version", 27);
    json_unsigned(json, "preprocessedProfileVersion", 48);
    json_unsigned(json, "processType", 0);
    json_unsigned(json, "stackwalk", 1);
    json_flag(json, "symbolicated", true);
    put_empty_list(json, "markerSchema");
    json_open(json, "categories", '[');
    write_category(json, "Other", "grey");
    write_category(json, "Target", "orange");
    json_close(json, ']');
    write_extra(json, profile);
    json_close(json, '}');
    text_list_free(&failures);
    free(product);
}

static bool write_firefox(struct report *report)
{
    struct json *json = &(struct json){.out = report->out, .compact = true};
    struct timeline *timeline = report->state;
    struct selection selection = select_only_event(report);

    timeline_build(timeline, &selection);
    if (!timeline->is_calibrated)
        diag_note(
            "the log has no calibrated clock, so a millisecond in the viewer is a million ticks");
    json_open(json, NULL, '{');
    write_meta(json, report, timeline);
    put_empty_list(json, "libs");
    json_open(json, "threads", '[');
    write_threads(json, timeline);
    json_close(json, ']');
    json_close(json, '}');
    output_char(report->out, '\n');
    return true;
}

static const struct plugin firefox_plugin = {
    .format = "firefox",
    .summary = "for profiler.firefox.com, with times and marks",
    .detail = PROFILE_STACKS | PROFILE_BY_CPU,
    .state_size = sizeof(struct timeline),
    .process = timeline_process,
    .shows_ending = true,
    .write = write_firefox,
    .shutdown = timeline_shutdown,
};
REGISTER_PLUGIN(firefox_plugin);
