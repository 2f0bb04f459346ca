/* pmcstat -m and -a: a line for each sample, or for each of its frames, in the order of the log. */
#include <inttypes.h>

#include "host/report/places.h"
#include "host/report/plugin.h"
#include "host/util/array.h"
#include "host/util/escape.h"

/* What follows the address is the same each time, so it is made once for each location. */
struct endings {
    ARRAY(char *) by_location;
};

typedef void ending_writer(struct output *out, const struct profile *profile, uint32_t location);

static void write_line(struct report *report, uint32_t location, bool is_caller,
                       ending_writer *write_ending)
{
    struct endings *endings = report->state;
    char **ending = array_slot(&endings->by_location, location);

    if (!*ending) {
        struct output text = {0};

        write_ending(&text, report->profile, location);
        *ending = output_take(&text);
    }
    output_text(report->out, "0x");
    output_hex(report->out, location_address(report->profile, location) + is_caller);
    output_text(report->out, *ending);
}

static void write_bounds(struct output *out, const struct profile *profile, uint32_t location)
{
    const struct profile_function *function =
        &profile->functions[profile->locations[location].function];

    output_char(out, ' ');
    output_escaped(out, function->name, ESCAPE_TEXT);
    output_printf(out, " 0x%" PRIx64 " 0x%" PRIx64 "\n",
                  link_address(profile, function->image, function->start),
                  link_address(profile, function->image, function->end));
}

static void write_source(struct output *out, const struct profile *profile, uint32_t location)
{
    size_t count;
    const struct profile_frame *frame = profile_frames(profile, location, &count);
    bool is_named = profile->functions[frame->function].kind == PROFILE_FUNCTION_NAMED;

    output_char(out, ' ');
    output_escaped(out, is_named ? profile->functions[frame->function].name : "<unknown>",
                   ESCAPE_TEXT);
    output_char(out, ' ');
    output_escaped(out, is_named && frame->file ? frame->file : "??", ESCAPE_TEXT);
    output_printf(out, ":%" PRIu32 "\n", is_named ? frame->line : 0);
}

static void write_pc(struct report *report, const struct profile_sample *sample)
{
    const struct profile *profile = report->profile;

    if (profile->functions[profile->locations[sample->locations[0]].function].kind ==
        PROFILE_FUNCTION_NAMED)
        write_line(report, sample->locations[0], false, write_bounds);
}

static void write_frames(struct report *report, const struct profile_sample *sample)
{
    for (size_t level = 0; level < sample->depth; level++)
        write_line(report, sample->locations[level], level > 0, write_source);
    output_text(report->out, "--\n");
}

static bool write_nothing_more(struct report *report)
{
    (void)report;
    return true;
}

static void free_endings(struct report *report)
{
    struct endings *endings = report->state;

    array_each (ending, &endings->by_location)
        free(*ending);
    array_free(&endings->by_location);
}

static const struct plugin pcs_plugin = {
    .format = "pcs",
    .summary = "each sample's address and function, as pmcstat -m",
    .state_size = sizeof(struct endings),
    .process = write_pc,
    .write = write_nothing_more,
    .shutdown = free_endings,
};
REGISTER_PLUGIN(pcs_plugin);

static const struct plugin frames_plugin = {
    .format = "frames",
    .summary = "each sample's frames with their source lines, as pmcstat -a",
    .detail = PROFILE_LINES,
    .state_size = sizeof(struct endings),
    .process = write_frames,
    .write = write_nothing_more,
    .shutdown = free_endings,
};
REGISTER_PLUGIN(frames_plugin);
