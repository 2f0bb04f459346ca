#include "host/report/facts.h"

#include <inttypes.h>

#include "host/report/amount.h"
#include "host/util/diag.h"
#include "host/util/escape.h"

enum {
    IMAGES_NAMED = 3,
    RUNS_LISTED = 10,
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

char *describe_log(const struct profile *profile, const struct profile_log *log)
{
    const bool has_next = log + 1 < profile->logs + profile->log_count && log[1].run > log->run;
    struct output out = {0};

    output_escaped(&out, log->name, ESCAPE_TEXT);
    if (log->run > 1 || has_next)
        output_printf(&out, ", run %" PRIu64, log->run);
    return output_take(&out);
}

void text_list_free(text_list *lines)
{
    array_each (line, lines)
        free(*line);
    array_free(lines);
}

static void add_duration(struct output *out, const struct profile_log *log)
{
    uint64_t ticks = log->last_tsc - MIN(log->first_tsc, log->last_tsc);

    output_text(out, amount_of_ticks(ticks, log->tsc_hz).text);
}

static void add_ending(struct output *out, const struct profile_log *log)
{
    const uint32_t reason = log->ending.exit.reason;

    if (reason == EXIT_BOOT_SERVICES) {
        output_text(out, ", until ExitBootServices");
    } else if (reason == EXIT_STOPPED) {
        output_text(out, ", until stopped");
    } else if (reason == EXIT_DURATION) {
        output_text(out, ", until stopped at the time asked for");
    } else if (reason) {
        output_text(out, ", until the target ");
        output_escaped(out, log->ending.text, ESCAPE_TEXT);
    }
    if (log->whole_boot)
        output_printf(out, "; %s of the boot went by before the agent started",
                      amount_of_ticks(log->first_tsc, log->tsc_hz).text);
    if (!log->closed)
        output_text(out, "; incomplete: no close record");
}

static bool is_listed(const struct profile *profile, const struct profile_log *log, size_t listed)
{
    return listed < RUNS_LISTED && (profile->log_count <= RUNS_LISTED || log->ending.is_bad);
}

static char *describe_all_runs(const struct profile *profile)
{
    const uint32_t cpus = MAX(profile->cpu_count, 1U);
    size_t failed = 0, unclosed = 0, later = 0;
    struct output out = {0};

    if (profile->log_count == 1)
        add_duration(&out, profile->logs);
    else
        output_printf(&out, "%zu runs merged,", profile->log_count);
    output_printf(&out, " on %" PRIu32 " CPU%s", cpus, cpus == 1 ? "" : "s");
    if (profile->log_count == 1) {
        add_ending(&out, profile->logs);
        return output_take(&out);
    }
    for (size_t i = 0; i < profile->log_count; i++) {
        failed += profile->logs[i].ending.is_bad;
        unclosed += !profile->logs[i].closed;
        later += i && profile->logs[i].run > profile->logs[i - 1].run;
    }
    add_any(&out, failed, "failed", 0);
    add_any(&out, unclosed, "incomplete", 0);
    output_text(&out, later ? "; --run N chooses one" : "");
    return output_take(&out);
}

text_list describe_runs(const struct profile *profile)
{
    text_list lines = {0};

    array_push(&lines, describe_all_runs(profile));
    for (size_t i = 0; profile->log_count > 1 && i < profile->log_count; i++) {
        const struct profile_log *log = &profile->logs[i];
        struct output out = {0};

        if (!is_listed(profile, log, lines.count - 1))
            continue;

        char *name = describe_log(profile, log);

        output_printf(&out, "%s: %" PRIu64 " samples in ", name, log->recorded);
        add_duration(&out, log);
        add_ending(&out, log);
        array_push(&lines, output_take(&out));
        free(name);
    }
    return lines;
}

void write_runs(struct output *out, const struct profile *profile, const char *prefix)
{
    text_list lines = describe_runs(profile);

    array_each (line, &lines)
        output_printf(out, "%s%s\n", prefix, *line);
    text_list_free(&lines);
}

/* As text, since a double cannot hold an EFI status or a kernel's address. */
static void write_hex(struct json *json, const char *key, uint64_t value)
{
    char *text = xasprintf("0x%" PRIx64, value);

    json_text(json, key, text);
    free(text);
}

void write_runs_json(struct json *json, const char *key, const struct profile *profile)
{
    json_open(json, key, '[');
    for (size_t i = 0; i < profile->log_count; i++) {
        const struct profile_log *log = &profile->logs[i];

        json_gap(json, "\n  ");
        json_open(json, NULL, '{');
        json_text(json, "name", log->name);
        json_unsigned(json, "run", log->run);
        json_unsigned(json, "samples", log->recorded);
        json_unsigned(json, "tsc_hz", log->tsc_hz);
        json_unsigned(json, "first_tsc", log->first_tsc);
        json_unsigned(json, "last_tsc", log->last_tsc);
        json_gap(json, "\n   ");
        json_open(json, "ending", '{');
        json_text(json, "reason", log->ending.keyword);
        json_flag(json, "failed", log->ending.is_bad);
        json_flag(json, "complete", log->closed);
        write_hex(json, "status", log->ending.exit.status);
        write_hex(json, "address", log->ending.exit.address);
        json_text(json, "text", log->ending.text);
        json_close(json, '}');
        json_close(json, '}');
    }
    json_close(json, ']');
}

text_list describe_endings(const struct profile *profile, bool only_bad)
{
    text_list lines = {0};

    for (size_t i = 0; i < profile->log_count; i++) {
        const struct profile_log *log = &profile->logs[i];
        const bool is_cut_short = log->from_agent && !log->closed;
        const bool is_wanted =
            log->ending.is_bad || (!only_bad && (log->ending.exit.reason || is_cut_short));

        if (!is_wanted || !is_listed(profile, log, lines.count))
            continue;

        char *name = describe_log(profile, log), *text = escape_copy(log->ending.text, ESCAPE_TEXT);

        array_push(&lines,
                   xasprintf("%s: the %s %s%s", name, log->ending.exit.reason ? "target" : "log",
                             text, is_cut_short ? "; incomplete: no close record" : ""));
        free(name);
        free(text);
    }
    return lines;
}

void note_endings(const struct profile *profile, bool only_bad)
{
    text_list lines = describe_endings(profile, only_bad);

    array_each (line, &lines)
        diag_note("%s", *line);
    text_list_free(&lines);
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
