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

static int by_time(const void *left_item, const void *right_item)
{
    const struct timed_sample *left = left_item, *right = right_item;

    return left->log != right->log ? COMPARE(left->log, right->log)
                                   : COMPARE(left->tsc, right->tsc);
}

static void write_samples(struct output *out, const struct profile *profile,
                          const struct timeline *timeline, uint32_t cpu)
{
    ARRAY(struct timed_sample) mine = {0};
    struct profile_count written = {0};

    array_each (sample, &timeline->samples) {
        if (profile->stacks[sample->stack]->cpu == cpu &&
            timeline->node_of_stack.items[sample->stack] != PROFILE_NONE)
            array_push(&mine, *sample);
    }
    array_sort(&mine, by_time);
    output_text(out, "\"samples\":{\"weightType\":\"samples\",");
    COLUMN(out, "stack", mine.count,
           output_decimal(out, timeline->node_of_stack.items[mine.items[i].stack]));
    COLUMN(out, "time", mine.count, {
        output_decimal(
            out, (uint64_t)(timeline_time(profile, mine.items[i].log, mine.items[i].tsc) * 1e6));
        output_text(out, "e-6");
    });
    COLUMN(out, "weight", mine.count, {
        uint32_t event = profile->stacks[mine.items[i].stack]->event;
        uint64_t before = mean_samples(profile, event, written);

        count_add(&written, (struct profile_count){1, mine.items[i].cost});
        output_decimal(out, mean_samples(profile, event, written) - before);
    });
    end_table(out, mine.count);
    array_free(&mine);
}

/* The strings are the functions' names, then the images', then the marks'. */
static void write_marks(struct output *out, const struct profile *profile, uint32_t cpu)
{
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
    COLUMN(
        out, "startTime", mine.count,
        output_printf(out, "%.6f", timeline_time(profile, mine.items[i]->log, mine.items[i]->tsc)));
    COLUMN(
        out, "endTime", mine.count,
        output_printf(out, "%.6f", timeline_time(profile, mine.items[i]->log, mine.items[i]->tsc)));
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

static void write_thread(struct output *out, const struct profile *profile,
                         const struct timeline *timeline, uint32_t cpu)
{
    output_printf(out,
                  "%s{\"name\":\"CPU %" PRIu32 "\",\"tid\":%" PRIu32
                  ",\"pid\":\"0\",\"isMainThread\":%s,\"processType\":\"default\","
                  "\"processStartupTime\":0,\"processShutdownTime\":null,\"registerTime\":0,"
                  "\"unregisterTime\":null,\"pausedRanges\":[],\n",
                  cpu ? "," : "", cpu, cpu, cpu ? "false" : "true");
    write_samples(out, profile, timeline, cpu);
    write_marks(out, profile, cpu);
    output_text(out, "\"stackTable\":{");
    COLUMN(out, "frame", timeline->nodes.count,
           output_decimal(out, timeline->nodes.items[i].function));
    COLUMN(out, "prefix", timeline->nodes.count, put_index(out, timeline->nodes.items[i].parent));
    COLUMN(out, "category", timeline->nodes.count, output_char(out, '1'));
    COLUMN(out, "subcategory", timeline->nodes.count, output_char(out, '0'));
    end_table(out, timeline->nodes.count);
    write_functions(out, profile);
    output_text(out, "\"nativeSymbols\":{\"libIndex\":[],\"address\":[],\"name\":[],"
                     "\"functionSize\":[],\"length\":0}}");
}

static int write_firefox(struct report *report)
{
    const struct profile *profile = report->profile;
    struct timeline *timeline = report->state;
    struct selection selection = select_only_event(report);
    double duration = timeline_time(profile, (uint32_t)profile->log_count - 1, UINT64_MAX);

    if (!timeline_is_calibrated(profile))
        diag_note(
            "the log has no calibrated clock, so a millisecond in the viewer is a million ticks");
    timeline_build(timeline, &selection);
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
        MAX(duration * profile->cpu_count / (double)MAX(timeline->samples.count, 1U), 1e-6),
        profile->logs[0].wall_seconds);
    for (uint32_t cpu = 0; cpu < MAX(profile->cpu_count, 1U); cpu++)
        write_thread(report->out, profile, timeline, cpu);
    output_text(report->out, "]}\n");
    return 0;
}

static const struct plugin firefox_plugin = {
    .format = "firefox",
    .summary = "for profiler.firefox.com, with times and marks",
    .detail = PROFILE_STACKS | PROFILE_BY_CPU,
    .state_size = sizeof(struct timeline),
    .process = timeline_process,
    .write = write_firefox,
    .shutdown = timeline_shutdown,
};
REGISTER_PLUGIN(firefox_plugin);
