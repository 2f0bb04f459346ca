/* The Firefox Profiler's processed format, at version 48, which it upgrades. A CPU is a thread. */
#include <inttypes.h>

#include "format/extension.h"
#include "host/report/timeline.h"
#include "host/util/escape.h"
#include "host/util/map.h"

enum marker_phase {
    PHASE_INSTANT = 0,
    PHASE_START = 2,
    PHASE_END = 3,
};

/* One column of a table: `value` is written for each `i` below `count`. */
#define COLUMN(out, key, count, value)                                                             \
    do {                                                                                           \
        output_text(out, "\"" key "\":[");                                                         \
        for (size_t i = 0; i < (count); i++) {                                                     \
            output_text(out, i ? "," : "");                                                        \
            value;                                                                                 \
        }                                                                                          \
        output_text(out, "],");                                                                    \
    } while (0)

static void put_index(struct output *out, uint32_t index)
{
    if (index == PROFILE_NONE)
        output_text(out, "null");
    else
        output_decimal(out, index);
}

static void end_table(struct output *out, size_t length)
{
    output_printf(out, "\"length\":%zu},\n", length);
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

static void write_samples(struct output *out, const struct timeline *timeline,
                          struct thread *thread)
{
    const struct profile *profile = timeline->profile;
    const struct timed_sample *mine = thread->samples.items;
    const size_t count = thread->samples.count;
    struct profile_count written = {0};

    array_sort(&thread->samples, by_time);
    output_text(out, "\"samples\":{\"weightType\":\"samples\",");
    COLUMN(out, "stack", count,
           output_decimal(
               out, adopt_node(thread, timeline, timeline->node_of_stack.items[mine[i].stack])));
    COLUMN(out, "time", count, {
        output_decimal(
            out, (uint64_t)MIN(timeline_time(timeline, mine[i].log, mine[i].tsc) * 1e6, 1e19));
        output_text(out, "e-6");
    });
    COLUMN(out, "weight", count, {
        uint32_t event = profile->stacks[mine[i].stack]->event;
        uint64_t before = mean_samples(profile, event, written);

        count_add(&written, (struct profile_count){1, mine[i].cost});
        output_decimal(out, mean_samples(profile, event, written) - before);
    });
    end_table(out, count);
}

/* The strings are the functions' names, then the images', then the marks'. */
static void write_marks(struct output *out, const struct timeline *timeline, uint32_t cpu)
{
    const struct profile *profile = timeline->profile;
    static const enum marker_phase phases[] = {PHASE_INSTANT, PHASE_START, PHASE_END};
    ARRAY(struct profile_mark *) mine = {0};

    for (size_t i = 0; i < profile->mark_count; i++) {
        if (profile->marks[i].cpu == cpu && profile->marks[i].kind <= MARK_END)
            array_push(&mine, &profile->marks[i]);
    }
    output_text(out, "\"markers\":{");
    COLUMN(out, "name", mine.count,
           output_decimal(out, profile->function_count + profile->image_count +
                                   (size_t)(mine.items[i] - profile->marks)));
    COLUMN(out, "startTime", mine.count,
           output_printf(out, "%.6f",
                         timeline_time(timeline, mine.items[i]->log, mine.items[i]->tsc)));
    COLUMN(out, "endTime", mine.count,
           output_printf(out, "%.6f",
                         timeline_time(timeline, mine.items[i]->log, mine.items[i]->tsc)));
    COLUMN(out, "phase", mine.count, output_decimal(out, phases[mine.items[i]->kind]));
    COLUMN(out, "category", mine.count, output_char(out, '0'));
    COLUMN(out, "data", mine.count, output_text(out, "null"));
    end_table(out, mine.count);
    array_free(&mine);
}

static void write_functions(struct output *out, const struct profile *profile)
{
    size_t count = profile->function_count;

    output_text(out, "\"frameTable\":{");
    COLUMN(out, "func", count, output_decimal(out, i));
    COLUMN(out, "address", count, output_text(out, "-1"));
    COLUMN(out, "inlineDepth", count, output_char(out, '0'));
    COLUMN(out, "category", count, output_char(out, '1'));
    COLUMN(out, "subcategory", count, output_char(out, '0'));
    COLUMN(out, "nativeSymbol", count, output_text(out, "null"));
    COLUMN(out, "innerWindowID", count, output_text(out, "null"));
    COLUMN(out, "implementation", count, output_text(out, "null"));
    COLUMN(out, "line", count, output_text(out, "null"));
    COLUMN(out, "column", count, output_text(out, "null"));
    end_table(out, count);
    output_text(out, "\"funcTable\":{");
    COLUMN(out, "name", count, output_decimal(out, i));
    COLUMN(out, "resource", count,
           output_printf(out, "%" PRId32, (int32_t)profile->functions[i].image));
    COLUMN(out, "isJS", count, output_text(out, "false"));
    COLUMN(out, "relevantForJS", count, output_text(out, "false"));
    COLUMN(out, "fileName", count, output_text(out, "null"));
    COLUMN(out, "lineNumber", count, output_text(out, "null"));
    COLUMN(out, "columnNumber", count, output_text(out, "null"));
    end_table(out, count);
    output_text(out, "\"resourceTable\":{");
    COLUMN(out, "name", profile->image_count, output_decimal(out, count + i));
    COLUMN(out, "lib", profile->image_count, output_text(out, "null"));
    COLUMN(out, "host", profile->image_count, output_text(out, "null"));
    COLUMN(out, "type", profile->image_count, output_char(out, '0'));
    end_table(out, profile->image_count);
    COLUMN(out, "stringArray", count + profile->image_count + profile->mark_count,
           output_json_string(out, i < count ? profile->functions[i].name
                                   : i - count < profile->image_count
                                       ? profile->images[i - count].name
                                       : profile->marks[i - count - profile->image_count].text));
}

static void write_thread(struct output *out, const struct timeline *timeline, struct thread *thread)
{
    const uint32_t cpu = thread->cpu;

    output_printf(out,
                  "%s{\"name\":\"CPU %" PRIu32 "\",\"tid\":%" PRIu32
                  ",\"pid\":\"0\",\"isMainThread\":%s,\"processType\":\"default\","
                  "\"processStartupTime\":0,\"processShutdownTime\":null,\"registerTime\":0,"
                  "\"unregisterTime\":null,\"pausedRanges\":[],\n",
                  cpu ? "," : "", cpu, cpu, cpu ? "false" : "true");
    write_samples(out, timeline, thread);
    write_marks(out, timeline, cpu);
    output_text(out, "\"stackTable\":{");
    COLUMN(out, "frame", thread->nodes.count, output_decimal(out, thread->nodes.items[i].function));
    COLUMN(out, "prefix", thread->nodes.count, put_index(out, thread->nodes.items[i].parent));
    COLUMN(out, "category", thread->nodes.count, output_char(out, '1'));
    COLUMN(out, "subcategory", thread->nodes.count, output_char(out, '0'));
    end_table(out, thread->nodes.count);
    write_functions(out, timeline->profile);
    output_text(out, "\"nativeSymbols\":{\"libIndex\":[],\"address\":[],\"name\":[],"
                     "\"functionSize\":[],\"length\":0}}");
}

/* CPU 0 is the main thread. Any other is left out if nothing happened on it. */
static void write_threads(struct output *out, const struct timeline *timeline)
{
    const struct profile *profile = timeline->profile;
    ARRAY(struct thread) threads = {0};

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
            write_thread(out, timeline, thread);
        array_free(&thread->samples);
        array_free(&thread->nodes);
        map_free(&thread->node_numbers);
    }
    array_free(&threads);
}

static bool write_firefox(struct report *report)
{
    const struct profile *profile = report->profile;
    struct timeline *timeline = report->state;
    struct selection selection = select_only_event(report);

    timeline_build(timeline, &selection);
    if (!timeline->is_calibrated)
        diag_note(
            "the log has no calibrated clock, so a millisecond in the viewer is a million ticks");
    output_text(report->out, "{\"meta\":{\"product\":");
    output_json_string(report->out, report_title(report));
    output_printf(
        report->out,
        ",\"interval\":%.6f,\"startTime\":%" PRId64
        "e3,\"version\":27,\"preprocessedProfileVersion\":48,"
        "\"processType\":0,\"stackwalk\":1,\"symbolicated\":true,\"markerSchema\":[],"
        "\"categories\":["
        "{\"name\":\"Other\",\"color\":\"grey\",\"subcategories\":[\"Other\"]},"
        "{\"name\":\"Target\",\"color\":\"orange\",\"subcategories\":[\"Other\"]}]},\"libs\":[],"
        "\"threads\":[\n",
        MAX(timeline->duration * profile->cpu_count / (double)MAX(timeline->samples.count, 1U),
            1e-6),
        profile->logs[0].wall_seconds);
    write_threads(report->out, timeline);
    output_text(report->out, "]}\n");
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
