/* pmcstat -G: each sampled function, with the tree of its callers. */
#include <inttypes.h>
#include <math.h>

#include "host/profile/tree.h"
#include "host/report/places.h"
#include "host/report/selection.h"
#include "host/util/array.h"
#include "host/util/escape.h"

enum {
    COUNT_COLUMNS = 12
};

/* With -A or -I, ids from `first_location` on are sampled PCs. */
struct graph {
    struct selection selection;
    const struct report *report;
    uint32_t first_location;
    ARRAY(struct label {
        char *text;
        uint32_t length, image;
    })
    labels;
    ARRAY(char *) files;
    uint32_t last_image;
    bool has_heading;
    ARRAY(struct profile_count) earlier; /* by depth: all that comes before the next node */
};

static size_t frames_of(void *context, const struct profile_stack *stack, uint32_t *functions)
{
    const struct graph *graph = context;
    const struct report_options *options = graph->report->options;
    const struct profile *profile = graph->selection.profile;
    size_t count = stack->depth;

    if (graph->selection.cpu != EVERY_CPU && stack->cpu != graph->selection.cpu)
        return 0;
    if (!options->pmcstat)
        return profile_stack_functions(graph->selection.profile, stack, functions);
    for (size_t level = 0; level < count; level++)
        functions[level] = profile->locations[stack->locations[level]].function;
    if (stack->flags & PROFILE_STACK_CUT)
        functions[count++] = PROFILE_CUT;
    if (options->by_address || options->by_offset)
        functions[0] = graph->first_location + stack->locations[0];
    return count;
}

static const struct label *label_of(struct graph *graph, uint32_t id)
{
    const struct report_options *options = graph->report->options;
    const struct profile *profile = graph->selection.profile;
    struct label *label = array_slot(&graph->labels, id);

    if (label->text)
        return label;
    if (options->pmcstat && id >= graph->first_location)
        *label =
            (struct label){location_label(profile, id - graph->first_location, options->by_address),
                           0, profile->locations[id - graph->first_location].image};
    else
        *label = (struct label){function_label(profile, id, options->pmcstat), 0,
                                profile->functions[id].image};
    label->length = (uint32_t)strlen(label->text);
    return label;
}

static const char *name_of(void *context, uint32_t id)
{
    return label_of(context, id)->text;
}

/* As "%05.2f%%" would, which takes most of pmcstat's time. Only near a tie is printf needed. */
static void write_share(struct output *out, uint64_t part, uint64_t whole)
{
    double share = (double)part * 100.0 / (double)MAX(whole, 1U), scaled = share * 100;
    unsigned rounded = (unsigned)(scaled + 0.5);

    if (part >= whole) {
        output_text(out, "100.0%");
    } else if (rounded > 9999 || fabs(scaled + 0.5 - rounded - 0.5) > 0.499999) {
        output_printf(out, "%05.2f%%", share);
    } else {
        const char text[] = {
            (char)('0' + rounded / 1000),    (char)('0' + rounded / 100 % 10), '.',
            (char)('0' + rounded / 10 % 10), (char)('0' + rounded % 10),       '%'};

        output_bytes(out, text, sizeof(text));
    }
}

static void write_heading(struct graph *graph, uint64_t total)
{
    struct output *out = graph->report->out;

    output_text(out, "@ ");
    output_escaped(out, graph->selection.profile->events[graph->selection.event].name, ESCAPE_TEXT);
    if (graph->selection.cpu != EVERY_CPU)
        output_printf(out, " on CPU %" PRIu32, graph->selection.cpu);
    output_printf(out, " [%" PRIu64 " samples]\n", total);
    graph->has_heading = true;
}

static bool write_node(void *context, const struct tree_node *node)
{
    struct graph *graph = context;
    struct output *out = graph->report->out;
    const struct profile *profile = graph->selection.profile;
    const struct label *label = label_of(graph, node->function);
    struct profile_count *earlier = array_slot(&graph->earlier, node->depth + 1) - 1;
    size_t used = strlen(" [0] ");

    /* Callers share out their callee's stretch of the sum, so they never come to more than it. */
    earlier[1] = earlier[0];

    const uint64_t count = next_mean_samples(profile, graph->selection.event, earlier, node->total);

    if (!graph->has_heading)
        write_heading(graph, mean_samples(profile, graph->selection.event, node->parent));
    if (!node->depth)
        output_char(out, '\n');
    output_repeat(out, ' ', node->depth);
    if (profile->logs[0].from_agent)
        write_share(out, node->total.cost, node->parent.cost);
    else
        write_share(out, count, node->parent.samples);
    output_text(out, "  [");
    output_decimal(out, count);
    output_char(out, ']');
    for (uint64_t rest = count; rest >= 10; rest /= 10)
        used++;
    output_repeat(out, ' ', 1 + (used < COUNT_COLUMNS ? COUNT_COLUMNS - used : 0) + node->depth);
    output_bytes(out, label->text, label->length);
    if ((!node->depth || label->image != graph->last_image) && label->image != PROFILE_NONE) {
        char **file = array_slot(&graph->files, label->image);

        *file = *file ? *file : escape_copy(image_label(profile, label->image), ESCAPE_TEXT);
        output_text(out, " @ ");
        output_text(out, *file);
    }
    graph->last_image = label->image;
    output_char(out, '\n');
    return true;
}

static void write_section(struct graph *graph)
{
    const struct tree_options options = {.event = graph->selection.event,
                                         .direction = TREE_CALLERS,
                                         .max_depth = graph->report->options->max_depth,
                                         .frames = frames_of,
                                         .name = name_of};

    graph->has_heading = false;
    graph->earlier.count = 0;
    tree_walk(graph->selection.profile, &options, write_node, graph);
    if (graph->has_heading)
        output_char(graph->report->out, '\n');
}

static bool write_callgraph(struct report *report)
{
    const struct profile *profile = report->profile;
    struct graph graph = {.report = report, .first_location = (uint32_t)profile->function_count};

    for (uint32_t event = (uint32_t)profile->event_count; event--;) {
        graph.selection = select_event(report, event);
        if (!report->options->split_cpus)
            write_section(&graph);
        for (graph.selection.cpu = 0;
             report->options->split_cpus && graph.selection.cpu < profile->cpu_count;
             graph.selection.cpu++)
            write_section(&graph);
    }
    array_each (label, &graph.labels)
        free(label->text);
    array_each (file, &graph.files)
        free(*file);
    array_free(&graph.labels);
    array_free(&graph.files);
    array_free(&graph.earlier);
    return true;
}

static const struct plugin callgraph_plugin = {
    .format = "callgraph",
    .summary = "the callers of each function, as pmcstat -G has them",
    .detail = PROFILE_STACKS,
    .write = write_callgraph,
};
REGISTER_PLUGIN(callgraph_plugin);
