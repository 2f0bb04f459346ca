/* Totals, quality figures and functions, for scripts. docs/manual/reports.md has the schema. */
#include "host/util/json.h"
#include "host/report/amount.h"
#include "host/report/facts.h"

static void write_list(struct json *json, const struct profile *profile, const char *key,
                       const ranked_list *list, bool with_image)
{
    json_gap(json, "\n   ");
    json_open(json, key, '[');
    array_each (entry, list) {
        json_gap(json, "\n    ");
        json_open(json, NULL, '{');
        json_text(json, "name", entry->name);
        if (with_image)
            json_text(json, "image", function_image_name(profile, entry->function));
        json_unsigned(json, "self", entry->self.cost);
        json_unsigned(json, "total", entry->total.cost);
        json_unsigned(json, "self_samples", entry->self.samples);
        json_unsigned(json, "total_samples", entry->total.samples);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_event(struct json *json, const struct report *report, uint32_t index)
{
    const struct profile_event *event = &report->profile->events[index];
    struct selection selection = select_event(report, index);
    struct ranking ranking;

    ranking_build(&ranking, &selection);
    json_gap(json, "\n  ");
    json_open(json, NULL, '{');
    json_text(json, "name", event->name);
    json_text(json, "source", event->source);
    json_flag(json, "emulated", event->emulated);
    json_text(json, "unit", unit_name(event->unit));
    json_unsigned(json, "samples", event->total.samples);
    json_unsigned(json, "cost", event->total.cost);
    write_list(json, report->profile, "images", &ranking.images, false);
    write_list(json, report->profile, "functions", &ranking.functions, true);
    json_close(json, '}');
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
    struct json json = {.out = report->out};

    json_open(&json, NULL, '{');
    json_unsigned(&json, "schema", 1);
    json_unsigned(&json, "cpus", MAX(profile->cpu_count, 1U));
    json_gap(&json, "\n ");
    write_runs_json(&json, "logs", profile);
    json_gap(&json, "\n ");
    json_open(&json, "quality", '{');
    json_flag(&json, "closed", quality->closed);
    for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
        json_unsigned(&json, figures[i].key, figures[i].value);
    json_close(&json, '}');
    json_gap(&json, "\n ");
    json_open(&json, "events", '[');
    for (uint32_t event = 0; event < profile->event_count; event++)
        write_event(&json, report, event);
    json_close(&json, ']');
    json_close(&json, '}');
    output_char(report->out, '\n');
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
