/* One line a stack, as flamegraph.pl and speedscope read it. */
#include <inttypes.h>

#include "host/profile/tree.h"
#include "host/report/selection.h"
#include "host/util/array.h"
#include "host/util/escape.h"
#include "host/util/intern.h"

struct folder {
    struct selection selection;
    struct output *out;
    struct intern names;           /* as they are written */
    ARRAY(uint32_t) first_by_name; /* the function that stands for all of that name */
    ARRAY(uint32_t) name_ids;      /* by function, plus 1 */
    struct output line;
    size_t line_lengths[PROFILE_MAX_FRAMES + 1]; /* up to the frame at each depth */
    struct profile_count written;
};

static uint32_t intern_name(struct folder *folder, uint32_t function)
{
    char *name = escape_copy(folder->selection.profile->functions[function].name, ESCAPE_FOLDED);
    char *last_blank = strrchr(name, ' ');

    /* flamegraph.pl would take a number at the end of a name for a second count. */
    if (last_blank && !last_blank[1 + strspn(last_blank + 1, "0123456789.")])
        *last_blank = '_';

    uint32_t id = intern_string(&folder->names, name);
    if (id == folder->first_by_name.count)
        array_push(&folder->first_by_name, function);
    free(name);
    return id;
}

/* Frames carry no image, so functions of one name are merged. */
static size_t merge_names(void *context, const struct profile_stack *stack, uint32_t *functions)
{
    struct folder *folder = context;
    size_t depth = selection_functions(&folder->selection, stack, functions);

    for (size_t i = 0; i < depth; i++) {
        uint32_t *name_id = array_slot(&folder->name_ids, functions[i]);

        if (!*name_id)
            *name_id = intern_name(folder, functions[i]) + 1;
        functions[i] = folder->first_by_name.items[*name_id - 1];
    }
    return depth;
}

static bool write_node(void *context, const struct tree_node *node)
{
    struct folder *folder = context;
    const struct intern_item *name =
        &folder->names.items[folder->name_ids.items[node->function] - 1];

    folder->line.used = folder->line_lengths[node->depth];
    output_bytes(&folder->line, name->bytes, name->size);
    output_char(&folder->line, ';');
    folder->line_lengths[node->depth + 1] = folder->line.used;

    uint64_t samples = node->self.samples
                           ? next_mean_samples(folder->selection.profile, folder->selection.event,
                                               &folder->written, node->self)
                           : 0;
    if (samples) {
        output_bytes(folder->out, folder->line.buffer, folder->line.used - 1);
        output_char(folder->out, ' ');
        output_decimal(folder->out, samples);
        output_char(folder->out, '\n');
    }
    return true;
}

static void write_stacks(struct folder *folder)
{
    struct tree_options options = {
        .event = folder->selection.event,
        .by_name = true,
        .frames = merge_names,
    };

    folder->line.used = 0;
    if (folder->selection.cpu != EVERY_CPU)
        output_printf(&folder->line, "[cpu%" PRIu32 "];", folder->selection.cpu);
    folder->line_lengths[0] = folder->line.used;
    tree_walk(folder->selection.profile, &options, write_node, folder);
}

static bool write_folded(struct report *report)
{
    struct folder folder = {.selection = select_only_event(report), .out = report->out};
    uint32_t *cpu = &folder.selection.cpu;

    if (folder.selection.event == PROFILE_NONE)
        return true;
    folder.selection.hide_halted = true;
    if (report->options->split_cpus) {
        for (*cpu = 0; *cpu < report->profile->cpu_count; ++*cpu)
            write_stacks(&folder);
    } else {
        write_stacks(&folder);
    }

    intern_free(&folder.names);
    array_free(&folder.first_by_name);
    array_free(&folder.name_ids);
    output_close(&folder.line);
    return true;
}

static const struct plugin folded_plugin = {
    .format = "folded",
    .summary = "one line a stack, for flamegraph.pl and speedscope",
    .detail = PROFILE_STACKS,
    .write = write_folded,
};
REGISTER_PLUGIN(folded_plugin);
