#include "host/report/gate.h"

#include <inttypes.h>

#include "host/report/amount.h"
#include "host/report/facts.h"
#include "host/util/diag.h"

static const char *profile_name(const struct profile *profile)
{
    return profile->logs[0].name;
}

static bool has_enough_samples(const struct profile *profile, uint64_t wanted)
{
    uint64_t kept = profile->quality.kept;

    if (kept >= wanted)
        return true;
    if (kept)
        diag_note("%s: only %" PRIu64 " samples, and --min-samples is %" PRIu64,
                  profile_name(profile), kept, wanted);
    else if (profile->quality.recorded)
        diag_note("%s: no samples match the filters", profile_name(profile));
    else
        diag_note("%s: no samples; raise the rate with -F, or accept this with --min-samples 0",
                  profile_name(profile));
    return false;
}

static bool is_whole(const struct profile *profile)
{
    bool whole = true;

    for (size_t i = 0; i < profile->log_count; i++) {
        if (profile->logs[i].closed)
            continue;

        char *name = describe_log(profile, &profile->logs[i]);

        diag_note("%s: ends without its close record, so the rest of the run is missing "
                  "(--allow-unclosed accepts this)",
                  name);
        free(name);
        whole = false;
    }
    return whole;
}

/* Losses of unknown size could be of any size. */
static bool losses_are_counted(const struct profile *profile, double max_lost)
{
    const struct profile_quality *quality = &profile->quality;

    if (max_lost >= 100 || (!quality->uncounted_drops && !profile_input_status(profile)))
        return true;
    diag_note("%s: an unknown number of samples were %s (--max-lost 100 accepts this)",
              profile_name(profile),
              quality->uncounted_drops ? "dropped" : "in damaged parts of the log");
    return false;
}

static bool is_within(const struct profile *profile, uint64_t part, uint64_t whole, double limit,
                      const char *what, const char *option, const char *advice)
{
    double share = percent(part, whole);

    if (share <= limit || limit >= 100)
        return true;
    diag_note("%s: %" PRIu64 " of %" PRIu64 " samples (%.2f%%) %s, and %s is %g%s",
              profile_name(profile), part, whole, share, what, option, limit, advice);
    return false;
}

int quality_gate(const struct profile *profile, const struct quality_limits *limits)
{
    const struct profile_quality *quality = &profile->quality;
    uint64_t lost = quality->dropped + quality->lost_on_link;
    bool passes = has_enough_samples(profile, limits->min_samples);

    passes &= limits->allow_unclosed || is_whole(profile);
    passes &= losses_are_counted(profile, limits->max_lost);
    passes &= is_within(profile, lost, quality->recorded + lost, limits->max_lost, "were lost",
                        "--max-lost", "; lower the rate with -F");
    passes &= is_within(profile, quality->unresolved + quality->nameless, quality->kept,
                        limits->max_unresolved, "have no function name", "--max-unresolved",
                        "; add symbol files with --symbols");
    passes &= is_within(profile, quality->cut, quality->kept, limits->max_cut, "have a cut stack",
                        "--max-cut", "");
    return passes ? 0 : EX_FAILED;
}

bool runs_ended_well(const struct profile *profile)
{
    text_list lines = describe_endings(profile, true);
    const bool ended_well = !lines.count;

    array_each (line, &lines)
        diag_note("%s, so its profile may be of a part of the work (--allow-failed accepts this)",
                  *line);
    text_list_free(&lines);
    return ended_well;
}
