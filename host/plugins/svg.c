#include "host/report/facts.h"
#include "host/report/flame.h"

static bool write_svg(struct report *report)
{
    struct selection selection = select_only_event(report);
    char *event = selection.event == PROFILE_NONE
                      ? xstrdup("no samples")
                      : describe_event(&report->profile->events[selection.event]);
    char *samples = describe_samples(&report->profile->quality);
    text_list notes = {0}, runs = describe_runs(report->profile);

    array_push(&notes, xasprintf("%s; %s", event, samples));
    array_append(&notes, runs.items, runs.count);
    flame_write(report->out, &selection,
                &(struct flame_style){.title = report_title(report), .notes = notes});
    text_list_free(&notes);
    array_free(&runs);
    free(event);
    free(samples);
    return true;
}

static const struct plugin svg_plugin = {
    .format = "svg",
    .summary = "a flame graph",
    .detail = PROFILE_STACKS,
    .shows_ending = true,
    .write = write_svg,
};
REGISTER_PLUGIN(svg_plugin);
