#include "host/report/facts.h"
#include "host/report/flame.h"

static int write_svg(struct report *report)
{
    struct selection selection = select_only_event(report);
    char *event = selection.event == PROFILE_NONE
                      ? xstrdup("no samples")
                      : describe_event(&report->profile->events[selection.event]);
    char *samples = describe_samples(&report->profile->quality),
         *subtitle = xasprintf("%s; %s", event, samples);

    flame_write(report->out, &selection,
                &(struct flame_style){.title = report_title(report), .subtitle = subtitle});
    free(event);
    free(samples);
    free(subtitle);
    return 0;
}

static const struct plugin svg_plugin = {
    .format = "svg",
    .summary = "a flame graph",
    .detail = PROFILE_STACKS,
    .write = write_svg,
};
REGISTER_PLUGIN(svg_plugin);
