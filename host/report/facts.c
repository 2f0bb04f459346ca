#include "host/report/facts.h"

#include <inttypes.h>

#include "host/report/amount.h"
#include "host/util/escape.h"

enum {
    IMAGES_NAMED = 3
};
static const double NOTABLE_PERCENT = 1;

char *describe_event(const struct profile_event *event)
{
    struct output out = {0};

    output_escaped(&out, event->name, ESCAPE_TEXT);
    if (strcmp(event->source, "pmu") == 0)
        output_text(&out, event->emulated ? " from the emulated PMU" : " from the PMU");
    else if (strcmp(event->source, "timer") == 0)
        output_text(&out, " from the timer");
    else
        output_text(&out, " from a source that the log does not name");

    if (event->total.samples && event->unit != PROFILE_UNIT_SAMPLES) {
        double cost = (double)event->total.cost;

        output_printf(&out, ", %s in all, a sample every %s",
                      amount_of_cost(cost, event->unit).text,
                      amount_of_cost(cost / (double)event->total.samples, event->unit).text);
    }
    return output_take(&out);
}

static void add_count(struct output *out, uint64_t count, const char *what, uint64_t whole)
{
    output_printf(out, ", %" PRIu64 " %s", count, what);
    if (count && whole)
        output_printf(out, " (%s)", amount_of_share(count, whole).text);
}

static void add_any(struct output *out, uint64_t count, const char *what, uint64_t whole)
{
    if (count)
        add_count(out, count, what, whole);
}

static void add_times(struct output *out, uint64_t count, const char *what)
{
    if (count)
        output_printf(out, ", %s %" PRIu64 " time%s", what, count, count == 1 ? "" : "s");
}

char *describe_samples(const struct profile_quality *quality)
{
    struct output out = {0};

    output_printf(&out, "%" PRIu64 " taken", quality->taken);
    add_count(&out, quality->recorded, "recorded", 0);
    add_count(&out, quality->dropped, "dropped", quality->taken);
    add_any(&out, quality->lost_on_link, "lost on the link", quality->taken);
    if (quality->kept != quality->recorded)
        add_count(&out, quality->kept, "selected", 0);
    add_count(&out, quality->unresolved + quality->nameless, "unresolved", quality->kept);
    add_any(&out, quality->cut, "cut", quality->kept);
    add_any(&out, quality->halted, "halted", quality->kept);
    add_times(&out, quality->uncounted_drops, "dropped some");
    add_times(&out, quality->throttled, "throttled");
    add_times(&out, quality->slowed, "slowed for the link");
    add_any(&out, quality->malformed, "malformed records", 0);
    add_any(&out, quality->damage.skipped_bytes, "damaged bytes skipped", 0);
    return output_take(&out);
}

static void add_ending(struct output *out, const struct profile_log *log)
{
    if (log->ending == PROFILE_ENDING_EXIT_BOOT_SERVICES)
        output_text(out, ", until ExitBootServices");
    else if (log->ending == PROFILE_ENDING_RESET)
        output_text(out, ", until the machine was reset");
    else if (log->ending == PROFILE_ENDING_STOPPED)
        output_text(out, ", until stopped");
    else if (log->ending == PROFILE_ENDING_RETURNED && log->exit_status)
        output_printf(out, ", until the target failed with status 0x%" PRIx64, log->exit_status);
    else if (log->ending == PROFILE_ENDING_RETURNED)
        output_text(out, ", until the target returned");
}

char *describe_run(const struct profile *profile)
{
    struct output out = {0};
    uint32_t cpus = MAX(profile->cpu_count, 1U);

    if (profile->log_count == 1) {
        const struct profile_log *log = &profile->logs[0];
        uint64_t ticks = log->last_tsc - MIN(log->first_tsc, log->last_tsc);

        output_text(&out, amount_of_ticks(ticks, log->tsc_hz).text);
    } else {
        output_printf(&out, "%zu logs merged,", profile->log_count);
    }
    output_printf(&out, " on %" PRIu32 " CPU%s", cpus, cpus == 1 ? "" : "s");
    if (profile->log_count == 1)
        add_ending(&out, &profile->logs[0]);
    if (profile->log_count == 1 && profile->logs[0].whole_boot)
        output_printf(&out, "; %s of the boot went by before the agent started",
                      amount_of_ticks(profile->logs[0].first_tsc, profile->logs[0].tsc_hz).text);
    if (!profile->quality.closed)
        output_text(&out, "; incomplete: no close record");
    return output_take(&out);
}

char *describe_missing_symbols(const struct profile *profile, const struct ranking *ranking)
{
    struct output out = {0};
    uint64_t cost = 0;
    size_t count = 0;

    output_text(&out, "No symbols for ");
    array_each (entry, &ranking->images) {
        uint32_t image = profile->functions[entry->function].image;

        if (image == PROFILE_NONE || profile->images[image].has_symbols || !entry->self.cost)
            continue;
        if (count < IMAGES_NAMED) {
            output_text(&out, count ? ", " : "");
            output_escaped(&out, entry->name, ESCAPE_TEXT);
        }
        cost += entry->self.cost;
        count++;
    }
    if (percent(cost, ranking->total.cost) < NOTABLE_PERCENT) {
        output_close(&out);
        return NULL;
    }
    if (count > IMAGES_NAMED)
        output_printf(&out, " and %zu more", count - IMAGES_NAMED);
    output_printf(&out,
                  " (%s). Add --symbols PATH: the folder with that build's .debug, .so, .pdb or "
                  "ELF files.",
                  amount_of_share(cost, ranking->total.cost).text);
    return output_take(&out);
}
