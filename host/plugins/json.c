/* Totals, quality figures and functions, for scripts. docs/manual/reports.md has the schema. */
#include <inttypes.h>

#include "host/report/amount.h"
#include "host/report/ranking.h"
#include "host/util/escape.h"

static void write_list(struct output *out, const struct profile *profile, const char *key,
                       const ranked_list *list, bool with_image)
{
    output_printf(out, ",\n   \"%s\": [", key);
    array_each (entry, list) {
        output_text(out, entry == list->items ? "\n    {\"name\": " : ",\n    {\"name\": ");
        output_json_string(out, entry->name);
        if (with_image) {
            output_text(out, ", \"image\": ");
            output_json_string(out, function_image_name(profile, entry->function));
        }
        output_printf(out,
                      ", \"self\": %" PRIu64 ", \"total\": %" PRIu64 ", \"self_samples\": %" PRIu64
                      ", \"total_samples\": %" PRIu64 "}",
                      entry->self.cost, entry->total.cost, entry->self.samples,
                      entry->total.samples);
    }
    output_char(out, ']');
}

static void write_event(const struct report *report, uint32_t index)
{
    const struct profile_event *event = &report->profile->events[index];
    struct selection selection = select_event(report, index);
    struct output *out = report->out;
    struct ranking ranking;

    ranking_build(&ranking, &selection);
    output_text(out, index ? ",\n  {\"name\": " : "\n  {\"name\": ");
    output_json_string(out, event->name);
    output_printf(out,
                  ", \"source\": \"%s\", \"emulated\": %s, \"unit\": \"%s\", \"samples\": %" PRIu64
                  ", \"cost\": %" PRIu64,
                  event->source, event->emulated ? "true" : "false", unit_name(event->unit),
                  event->total.samples, event->total.cost);
    write_list(out, report->profile, "images", &ranking.images, false);
    write_list(out, report->profile, "functions", &ranking.functions, true);
    output_char(out, '}');
    ranking_free(&ranking);
}

static bool write_json(struct report *report)
{
    const struct profile *profile = report->profile;
    const struct profile_quality *quality = &profile->quality;
    const struct {
        const char *key;
        uint64_t value;
    } figures[] = {
        {"taken", quality->taken},
        {"recorded", quality->recorded},
        {"dropped", quality->dropped},
        {"lost_on_link", quality->lost_on_link},
        {"selected", quality->kept},
        {"unresolved", quality->unresolved + quality->nameless},
        {"cut", quality->cut},
        {"halted", quality->halted},
        {"throttled", quality->throttled},
        {"slowed_for_link", quality->slowed},
        {"uncounted_drops", quality->uncounted_drops},
        {"malformed_records", quality->malformed},
        {"damaged_bytes", quality->damage.skipped_bytes},
    };

    output_printf(report->out, "{\"schema\": 1, \"cpus\": %" PRIu32 ",\n \"logs\": [",
                  profile->cpu_count);
    for (const struct profile_log *log = profile->logs; log < profile->logs + profile->log_count;
         log++) {
        output_text(report->out, log == profile->logs ? "{\"name\": " : ", {\"name\": ");
        output_json_string(report->out, log->name);
        output_printf(report->out,
                      ", \"tsc_hz\": %" PRIu64 ", \"first_tsc\": %" PRIu64
                      ", \"last_tsc\": %" PRIu64 "}",
                      log->tsc_hz, log->first_tsc, log->last_tsc);
    }
    output_printf(report->out, "],\n \"quality\": {\"closed\": %s",
                  quality->closed ? "true" : "false");
    for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
        output_printf(report->out, ", \"%s\": %" PRIu64, figures[i].key, figures[i].value);
    output_text(report->out, "},\n \"events\": [");
    for (uint32_t event = 0; event < profile->event_count; event++)
        write_event(report, event);
    output_text(report->out, "]}\n");
    return true;
}

static const struct plugin json_plugin = {
    .format = "json",
    .summary = "totals, quality figures and functions",
    .detail = PROFILE_STACKS,
    .shows_ending = true,
    .write = write_json,
};
REGISTER_PLUGIN(json_plugin);
