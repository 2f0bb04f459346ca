#include "host/top/view.h"

#include <inttypes.h>

#include "host/report/amount.h"
#include "host/report/places.h"
#include "host/report/table.h"
#include "host/util/escape.h"
#include "host/util/intern.h"
#include "host/util/map.h"

enum {
    IMAGE_COLUMNS = 10,
    NAME_COLUMNS = 30,
    MOST_CALLERS = 10,
};

/* One rendering's sums. A key is a function, or with -A and -I a location. */
struct tally {
    struct view *view;
    size_t width, most_rows;
    struct profile_count shown, unresolved;
    uint64_t whole; /* what shares are of */
    struct map self, callers, function_self;
    struct intern paths;
};

void view_init(struct view *view, struct profile *profile, const struct top_options *options)
{
    *view = (struct view){.profile = profile,
                          .options = *options,
                          .cpu = PROFILE_NONE,
                          .thread = PROFILE_NONE,
                          .opened = PROFILE_NONE};
    view->options.threshold = options->threshold == 0 ? 0.5 : MAX(options->threshold, 0);
}

static void clear_rows(struct view *view)
{
    array_each (row, &view->rows)
        free(row->text);
    view->rows.count = 0;
    free(view->heading);
    view->heading = NULL;
}

void view_free(struct view *view)
{
    clear_rows(view);
    array_free(&view->rows);
    array_free(&view->earlier);
    array_free(&view->latest);
}

void view_advance(struct view *view)
{
    profile_read_sources(view->profile);
    for (size_t id = 0; id < view->profile->stack_count; id++) {
        struct profile_count *earlier = array_slot(&view->earlier, id),
                             *latest = array_slot(&view->latest, id);
        struct profile_count now = view->profile->stacks[id]->count;

        count_add(earlier, *latest);
        *latest = (struct profile_count){now.samples - earlier->samples, now.cost - earlier->cost};
    }
    view->earlier_read += view->latest_read;
    view->latest_read = view->profile->quality.recorded - view->earlier_read;
}

static bool is_shown(const struct view *view, const struct profile_stack *stack)
{
    return (view->splits_counters ? stack->counter == view->counter
                                  : stack->event == view->profile->counters[view->counter].event) &&
           (view->cpu == PROFILE_NONE || stack->cpu == view->cpu) &&
           (view->thread == PROFILE_NONE || stack->thread == view->thread);
}

static size_t functions_of(const struct view *view, const struct profile_stack *stack,
                           uint32_t *functions)
{
    size_t count = stack->depth;

    if (!view->options.pmcstat_layout)
        count = profile_stack_functions(view->profile, stack, functions);
    for (size_t level = 0; view->options.pmcstat_layout && level < count; level++)
        functions[level] = view->profile->locations[stack->locations[level]].function;
    return view->options.max_depth && !view->options.calltree ? MIN(count, view->options.max_depth)
                                                              : count;
}

static bool keys_are_locations(const struct view *view)
{
    return view->options.by_address || view->options.by_offset;
}

/* The opened function's callers, and in `self` its lines or addresses. */
static void add_to_opened(struct tally *tally, const struct profile_stack *stack,
                          const uint32_t *functions, size_t depth, uint64_t cost)
{
    size_t level = 0, count;

    while (level < depth && functions[level] != tally->view->opened)
        level++;
    if (level + 1 < depth)
        *map_slot(&tally->callers, functions[level + 1]) += cost;
    if (level)
        return;

    const struct profile_frame *frame =
        profile_frames(tally->view->profile, stack->locations[0], &count);
    char *label = frame->file ? xasprintf("%s:%" PRIu32, lbasename(frame->file), frame->line)
                              : location_label(tally->view->profile, stack->locations[0], false);

    *map_slot(&tally->self, intern_string(&tally->paths, label)) += cost;
    free(label);
}

static void add_stack(struct tally *tally, const struct profile_stack *stack,
                      struct profile_count count)
{
    const struct view *view = tally->view;
    uint32_t functions[PROFILE_MAX_FRAMES];
    size_t depth = functions_of(view, stack, functions);

    if (!depth)
        return;

    uint32_t key = keys_are_locations(view) ? stack->locations[0] : functions[0];

    count_add(&tally->shown, count);
    if (functions[0] == PROFILE_UNKNOWN) {
        count_add(&tally->unresolved, count);
        if (view->options.pmcstat_layout)
            return;
    }
    tally->whole += count.cost;
    if (view->opened != PROFILE_NONE) {
        add_to_opened(tally, stack, functions, depth, count.cost);
    } else if (view->options.calltree) {
        *map_slot(&tally->self,
                  intern_bytes(&tally->paths, functions, depth * sizeof(*functions))) += count.cost;
        *map_slot(&tally->function_self, functions[0]) += count.cost;
    } else {
        *map_slot(&tally->self, key) += count.cost;
        if (depth > 1)
            *map_slot(&tally->callers, map_pair(key, functions[1])) += count.cost;
    }
}

static int by_falling_value(const void *left_item, const void *right_item)
{
    const struct map_entry *left = left_item, *right = right_item;

    return left->value != right->value ? COMPARE(right->value, left->value)
                                       : COMPARE(left->key, right->key);
}

/* Keeps the entries that reach the threshold, sorted. The map is then only a list. */
static void rank(const struct tally *tally, struct map *map, double threshold)
{
    size_t kept = 0;

    map_each (entry, map) {
        if (percent(entry->value, tally->whole) >= threshold)
            map->entries[kept++] = *entry;
    }
    map->count = kept;
    if (kept)
        qsort(map->entries, kept, sizeof(*map->entries), by_falling_value);
}

static void add_row(struct tally *tally, uint64_t cost, struct output *text, uint32_t function)
{
    struct view *view = tally->view;
    char *line = output_take(text);

    if (view->rows.count < tally->most_rows &&
        (view->opened != PROFILE_NONE || strcasestr(line, view->search)))
        array_push(&view->rows, (struct view_row){percent(cost, tally->whole), line, function});
    else
        free(line);
}

/* Frees `text`. pmcstat cuts without a sign of it. */
static void write_column(const struct tally *tally, struct output *out, char *text, size_t width,
                         size_t longest)
{
    size_t used = MIN(strlen(text), longest);

    output_char(out, ' ');
    if (tally->view->options.pmcstat_layout && text_width(text) == strlen(text))
        output_bytes(out, text, used);
    else
        used = output_clipped(out, text, longest);
    output_repeat(out, ' ', width - MIN(used, width));
    free(text);
}

static char *label_of(const struct tally *tally, uint32_t function)
{
    return function_label(tally->view->profile, function, tally->view->options.pmcstat_layout);
}

static void write_callers(const struct tally *tally, struct output *out, uint64_t key)
{
    size_t count = 0;

    map_each (entry, &tally->callers)
        count += entry->key >> 32 == key;
    map_each (entry, &tally->callers) {
        if (entry->key >> 32 != key)
            continue;

        char *name = label_of(tally, (uint32_t)entry->key);
        bool fits = out->used + strlen(name) + strlen("100.0 :99.9 ...") <= tally->width;

        output_printf(out, " %s", fits ? name : "...");
        free(name);
        if (!fits)
            return;
        if (count > 1)
            output_printf(out, ":%.1f", percent(entry->value, tally->whole));
    }
}

static void list_functions(struct tally *tally)
{
    struct view *view = tally->view;
    const struct profile *profile = view->profile;
    size_t longest = NAME_COLUMNS - view->options.pmcstat_layout;

    view->columns = "%SAMP IMAGE      FUNCTION                       CALLERS";
    rank(tally, &tally->self, *view->search ? 0 : view->options.threshold);
    rank(tally, &tally->callers, view->options.threshold);
    map_each (entry, &tally->self) {
        uint32_t key = (uint32_t)entry->key,
                 function = keys_are_locations(view) ? profile->locations[key].function : key;
        uint32_t image = profile->functions[function].image;
        char *name = keys_are_locations(view)
                         ? location_label(profile, key, view->options.by_address)
                         : label_of(tally, key);
        struct output text = {0};

        if (view->rows.count == tally->most_rows || !strcasestr(name, view->search)) {
            free(name);
            continue;
        }
        write_column(
            tally, &text,
            escape_copy(image == PROFILE_NONE ? "" : profile->images[image].name, ESCAPE_TEXT),
            IMAGE_COLUMNS, IMAGE_COLUMNS);
        write_column(tally, &text, name, NAME_COLUMNS, *view->search ? 1024 : longest);
        write_callers(tally, &text, key);
        add_row(tally, entry->value, &text, function);
    }
}

static void write_path(const struct tally *tally, struct output *out, const uint32_t *functions,
                       size_t depth)
{
    const struct profile *profile = tally->view->profile;
    uint32_t last_image = PROFILE_NONE;

    while (depth--) {
        uint32_t image = profile->functions[functions[depth]].image;
        bool is_link = depth && percent(map_get(&tally->function_self, functions[depth]),
                                        tally->whole) <= tally->view->options.threshold;
        char *name = label_of(tally, functions[depth]);

        output_printf(out, " %s", is_link && tally->view->options.skips_links ? "." : name);
        if (image != last_image && image != PROFILE_NONE &&
            !(is_link && tally->view->options.skips_links)) {
            output_char(out, '@');
            output_escaped(out, profile->images[image].name, ESCAPE_TEXT);
            last_image = image;
        }
        free(name);
    }
}

static void list_paths(struct tally *tally)
{
    tally->view->columns = "%SAMP CALLTREE";
    rank(tally, &tally->self, tally->view->options.threshold);
    map_each (entry, &tally->self) {
        const struct intern_item *path = &tally->paths.items[entry->key];
        const uint32_t *functions = path->bytes;
        struct output text = {0};

        /* On a narrow screen the innermost calls matter most. */
        for (size_t depth = path->size / sizeof(*functions);
             !text.used || (text.used + 6 > tally->width && depth); depth--) {
            text.used = 0;
            output_text(&text, depth < path->size / sizeof(*functions) ? " ..." : "");
            write_path(tally, &text, functions, depth);
        }
        add_row(tally, entry->value, &text, functions[0]);
    }
}

static void list_opened(struct tally *tally)
{
    struct output text = {0};

    tally->view->columns = "%SAMP CALLERS, THEN THE HOTTEST LINES";
    rank(tally, &tally->callers, 0);
    rank(tally, &tally->self, 0);
    for (size_t i = 0; i < MIN(tally->callers.count, (size_t)MOST_CALLERS); i++) {
        output_text(&text, " from ");
        output_escaped(&text, tally->view->profile->functions[tally->callers.entries[i].key].name,
                       ESCAPE_TEXT);
        add_row(tally, tally->callers.entries[i].value, &text,
                (uint32_t)tally->callers.entries[i].key);
    }
    map_each (entry, &tally->self) {
        output_text(&text, " at ");
        output_escaped(&text, intern_text(&tally->paths, (uint32_t)entry->key), ESCAPE_TEXT);
        add_row(tally, entry->value, &text, PROFILE_NONE);
    }
}

static char *make_heading(const struct tally *tally)
{
    const struct view *view = tally->view;
    const struct profile *profile = view->profile;
    const char *event =
        profile->counter_count ? profile->events[profile->counters[view->counter].event].name : "";
    struct output text = {0};

    output_text(&text, view->splits_counters ? "PMC: " : "PMC: [");
    output_escaped(&text, event, ESCAPE_TEXT);
    if (view->splits_counters)
        output_printf(&text, ".%" PRIu32, view->counter);
    output_printf(&text, "%s Samples: %" PRIu64 " (%.1f%%) , %" PRIu64 " unresolved",
                  view->splits_counters ? "" : "]", tally->shown.samples,
                  percent(tally->shown.samples,
                          view->latest_read + (view->options.accumulates ? view->earlier_read : 0)),
                  tally->unresolved.samples);
    if (view->cpu != PROFILE_NONE)
        output_printf(&text, " , CPU %" PRIu32, view->cpu);
    if (view->thread != PROFILE_NONE) {
        output_printf(&text, " , thread %" PRIu32 " ", profile->threads[view->thread].tid);
        output_escaped(
            &text, profile->threads[view->thread].name ? profile->threads[view->thread].name : "",
            ESCAPE_TEXT);
    }
    if (view->opened != PROFILE_NONE) {
        output_text(&text, " , in ");
        output_escaped(&text, profile->functions[view->opened].name, ESCAPE_TEXT);
    }
    return output_take(&text);
}

void view_render(struct view *view, size_t width, size_t most_rows)
{
    struct tally tally = {.view = view, .width = width, .most_rows = most_rows};

    clear_rows(view);
    for (size_t id = 0; id < view->latest.count; id++) {
        struct profile_count count = view->latest.items[id];

        if (view->options.accumulates)
            count_add(&count, view->earlier.items[id]);
        if (count.samples && is_shown(view, view->profile->stacks[id]))
            add_stack(&tally, view->profile->stacks[id], count);
    }
    view->heading = make_heading(&tally);
    (view->opened != PROFILE_NONE ? list_opened
     : view->options.calltree     ? list_paths
                                  : list_functions)(&tally);
    map_free(&tally.self);
    map_free(&tally.callers);
    map_free(&tally.function_self);
    intern_free(&tally.paths);
}

void view_next_counter(struct view *view)
{
    const struct profile *profile = view->profile;
    uint32_t counter = view->counter;

    for (size_t step = 1; step < profile->counter_count; step++) {
        uint32_t next = (uint32_t)((counter + step) % profile->counter_count),
                 event = profile->counters[next].event;

        if (profile->events[event].sampled &&
            (view->splits_counters || event != profile->counters[counter].event)) {
            view->counter = next;
            return;
        }
    }
}

void view_next_cpu(struct view *view)
{
    view->cpu = view->cpu + 1 < view->profile->cpu_count ? view->cpu + 1 : PROFILE_NONE;
}

void view_next_thread(struct view *view)
{
    view->thread = view->thread + 1 < view->profile->thread_count ? view->thread + 1 : PROFILE_NONE;
}
