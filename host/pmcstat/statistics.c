#include "host/pmcstat/statistics.h"

#include <inttypes.h>

#include "host/symbols/symbols.h"

enum finding {
    NOT_LOOKED_UP,
    NAMED,
    NAMELESS,
    UNMAPPED,
};

static enum finding look_up(const struct profile *profile, uint32_t id)
{
    const struct profile_location *location = &profile->locations[id];
    struct image_function function;

    if (location->image == PROFILE_NONE)
        return UNMAPPED;
    return image_function(profile->images[location->image].symbols, location->offset + 1, &function)
               ? NAMED
               : NAMELESS;
}

/* As pmcstat counts them: by the return address itself, up to the first unmapped frame. */
static void count_callers(void *context, const struct profile_sample *sample)
{
    struct statistics *statistics = context;
    bool is_mapped = statistics->profile->locations[sample->locations[0]].image != PROFILE_NONE;

    for (size_t level = 1; is_mapped && level < sample->depth; level++) {
        uint8_t *finding = array_slot(&statistics->return_addresses, sample->locations[level]);

        *finding =
            *finding ? *finding : (uint8_t)look_up(statistics->profile, sample->locations[level]);
        statistics->nameless_callers += *finding == NAMELESS;
        is_mapped = *finding != UNMAPPED;
    }
}

void statistics_begin(struct statistics *statistics, struct profile *profile, char mode)
{
    *statistics = (struct statistics){.profile = profile, .mode = mode};
    if (mode == 'F')
        profile_on_sample(profile, count_callers, statistics);
}

void statistics_write(struct statistics *statistics, struct output *out, int verbosity)
{
    const struct profile_quality *quality = &statistics->profile->quality;
    bool walks_chains = strchr("GFgT", statistics->mode);
    const struct {
        const char *label;
        uint64_t value;
    } figures[] = {
        {"#exec/a.out", 0},
        {"#exec/elf", quality->execs},
        {"#exec/unknown", 0},
        {"#exec handling errors", quality->failed_execs},
        {"#samples/total", quality->recorded},
        {"#samples/unclaimed", strchr("gm", statistics->mode) ? quality->unresolved : 0},
        {"#samples/unknown-object", 0},
        {"#samples/unknown-function",
         walks_chains ? quality->nameless + statistics->nameless_callers : 0},
        {"#callchain/dubious-frames", walks_chains ? quality->unresolved : 0},
    };

    output_text(out, "CONVERSION STATISTICS:\n");
    for (size_t i = 0; i < ARRAY_SIZE(figures); i++) {
        if (figures[i].value || verbosity > 1)
            output_printf(out, " %-40s %" PRIu64 "\n", figures[i].label, figures[i].value);
    }
    array_free(&statistics->return_addresses);
}
