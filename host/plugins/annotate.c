/* One function's source and disassembly side by side, with the samples on each line. */
#include <capstone.h>
#include <inttypes.h>

#include "host/report/amount.h"
#include "host/report/facts.h"
#include "host/report/places.h"
#include "host/report/ranking.h"
#include "host/report/table.h"
#include "host/symbols/symbols.h"
#include "host/util/escape.h"
#include "host/util/map.h"
#include "host/util/paths.h"

enum {
    SOURCE_COLUMNS = 56
};

struct listing {
    struct report *report;
    struct screen screen;
    uint32_t event;
    struct map by_offset, by_line; /* samples, weighted by their periods */
    uint64_t total;
    struct map shown_lines;
    const char *file; /* of the line shown last, and its text */
    const char *text;
    size_t text_size;
};

static uint64_t line_key(const struct source_frame *frame)
{
    return (uint64_t)(uintptr_t)frame->file << 20 ^ frame->line;
}

static void count_samples(struct listing *listing, uint32_t function)
{
    const struct profile *profile = listing->report->profile;
    struct source_frame frames[SOURCE_FRAMES_MAX];
    ARRAY(struct profile_count) counts = {0}; /* by location */
    struct profile_count earlier = {0};

    for (size_t i = 0; i < profile->stack_count; i++) {
        const struct profile_stack *stack = profile->stacks[i];

        if (stack->event == listing->event &&
            profile->locations[stack->locations[0]].function == function)
            count_add(array_slot(&counts, stack->locations[0]), stack->count);
    }
    array_each (count, &counts) {
        const struct profile_location *location = &profile->locations[count - counts.items];
        const uint64_t samples = next_mean_samples(profile, listing->event, &earlier, *count);

        if (!samples)
            continue;
        image_source_frames(profile->images[location->image].symbols, location->offset, frames);
        *map_slot(&listing->by_offset, location->offset) += samples;
        *map_slot(&listing->by_line, line_key(frames)) += samples;
        listing->total += samples;
    }
    array_free(&counts);
}

static char *source_line(struct listing *listing, const struct source_frame *frame)
{
    if (frame->file != listing->file) {
        unmap_file(listing->text, listing->text_size);
        listing->file = frame->file;
        listing->text = map_file(frame->file, &listing->text_size);
    }

    const char *start = listing->text, *end = start ? start + listing->text_size : NULL;

    for (uint32_t line = 1; start && line < frame->line; line++) {
        start = memchr(start, '\n', (size_t)(end - start));
        start = start ? start + 1 : NULL;
    }
    while (start && start < end && (*start == ' ' || *start == '\t'))
        start++;

    int length = 0;

    while (start && start + length < end && length < 4 * SOURCE_COLUMNS &&
           !strchr("\r\n", start[length]))
        length++;

    char *raw = xasprintf("%s:%" PRIu32 " %.*s", lbasename(frame->file), frame->line, length,
                          start ? start : "");

    for (char *tab = raw; (tab = strchr(tab, '\t'));)
        *tab = ' ';

    char *text = escape_copy(raw, ESCAPE_TEXT);

    free(raw);
    return text;
}

static void write_count(const struct listing *listing, uint64_t samples)
{
    double share = percent(samples, listing->total);

    screen_style(&listing->screen, share > 10    ? STYLE_RED
                                   : share > 2.5 ? STYLE_YELLOW
                                                 : STYLE_PLAIN);
    if (samples)
        output_printf(listing->screen.out, "%7" PRIu64 " %5.1f%% ", samples, share);
    else
        output_repeat(listing->screen.out, ' ', 15);
    screen_style(&listing->screen, STYLE_PLAIN);
}

/* A line's samples are shown once, where its code first appears. */
static void write_source(struct listing *listing, const struct source_frame *frame, bool is_new)
{
    bool shows = is_new && frame->file;
    char *text = shows ? source_line(listing, frame) : xstrdup("");

    write_count(listing, shows && !(*map_slot(&listing->shown_lines, line_key(frame)))++
                             ? map_get(&listing->by_line, line_key(frame))
                             : 0);

    size_t used = output_clipped(listing->screen.out, text, SOURCE_COLUMNS);

    output_repeat(listing->screen.out, ' ', SOURCE_COLUMNS - MIN(used, (size_t)SOURCE_COLUMNS));
    output_text(listing->screen.out, " |");
    free(text);
}

static void write_code(struct listing *listing, const struct profile_function *function,
                       const uint8_t *code, size_t size)
{
    const struct profile_image *image = &listing->report->profile->images[function->image];
    struct source_frame frames[SOURCE_FRAMES_MAX];
    uint64_t address = function->start + image->link_base, last_line = 0;
    csh decoder;

    cs_open(CS_ARCH_X86, CS_MODE_64, &decoder);
    cs_option(decoder, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    cs_option(decoder, CS_OPT_SKIPDATA, CS_OPT_ON);

    cs_insn *instruction = cs_malloc(decoder);

    while (cs_disasm_iter(decoder, &code, &size, &address, instruction)) {
        uint64_t offset = instruction->address - image->link_base, samples = 0;

        for (unsigned i = 0; i < instruction->size; i++)
            samples += map_get(&listing->by_offset, offset + i);
        image_source_frames(image->symbols, offset, frames);
        write_source(listing, frames, line_key(frames) != last_line);
        last_line = line_key(frames);
        write_count(listing, samples);
        output_printf(listing->screen.out, "%" PRIx64 "  %s %s\n", instruction->address,
                      instruction->mnemonic, instruction->op_str);
    }
    cs_free(instruction, 1);
    cs_close(&decoder);
}

static bool write_function(struct report *report, uint32_t event, uint32_t id)
{
    const struct profile_function *function = &report->profile->functions[id];
    struct listing listing = {.report = report, .screen = screen_of(report->out), .event = event};
    size_t size = 0;
    const uint8_t *code =
        image_code(report->profile->images[function->image].symbols, function->start, &size);

    if (!code)
        return error_set(
            report->error, EX_NOINPUT,
            "the code of %s is in no file at hand; name its symbol file with --symbols",
            function->name);
    count_samples(&listing, id);
    output_escaped(report->out, function->name, ESCAPE_TEXT);
    output_text(report->out, " in ");
    output_escaped(report->out, image_label(report->profile, function->image), ESCAPE_TEXT);
    output_printf(report->out, ": %" PRIu64 " samples, %.1f%% of all\n", listing.total,
                  percent(listing.total, report->profile->events[event].total.samples));
    write_runs(report->out, report->profile, "Run: ");
    output_char(report->out, '\n');
    write_code(&listing, function, code, MIN(size, function->end - function->start));
    unmap_file(listing.text, listing.text_size);
    map_free(&listing.by_offset);
    map_free(&listing.by_line);
    map_free(&listing.shown_lines);
    return true;
}

static bool has_function(const struct profile *profile, uint32_t location, const char *name)
{
    size_t count;
    const struct profile_frame *frames = profile_frames(profile, location, &count);

    for (size_t i = 0; i < count; i++) {
        const char *found = profile->functions[frames[i].function].name;

        if (strncmp(found, name, strlen(name)) == 0 && strchr("(.", found[strlen(name)]))
            return true;
    }
    return false;
}

/* Of the functions that have the name or hold an inlined copy of it, the most sampled. */
static uint32_t choose_function(const struct profile *profile, uint32_t event, const char *name)
{
    struct map costs = {0};
    struct map_entry best = {PROFILE_NONE, 0};

    for (size_t i = 0; i < profile->stack_count; i++) {
        const struct profile_stack *stack = profile->stacks[i];

        for (size_t level = 0; stack->event == event && level < (name ? stack->depth : 1);
             level++) {
            uint32_t function = profile->locations[stack->locations[level]].function;

            if (profile->functions[function].kind == PROFILE_FUNCTION_NAMED &&
                (!name || has_function(profile, stack->locations[level], name)))
                *map_slot(&costs, function) +=
                    level ? !map_get(&costs, function) : stack->count.cost + 1;
        }
    }
    map_each (entry, &costs)
        best = entry->value > best.value ? *entry : best;
    map_free(&costs);
    return (uint32_t)best.key;
}

static bool write_annotated(struct report *report)
{
    uint32_t event = select_only_event(report).event;
    uint32_t function = choose_function(report->profile, event, report->options->function);

    if (function != PROFILE_NONE)
        return write_function(report, event, function);
    if (report->options->function)
        return error_set(report->error, EX_DATAERR, "no sample has a function called '%s'",
                         report->options->function);
    return error_set(report->error, EX_DATAERR,
                     "no sample has a function with a name; add symbol files with --symbols");
}

static const struct plugin annotate_plugin = {
    .format = "annotate",
    .summary = "one function's source and disassembly",
    .detail = PROFILE_STACKS | PROFILE_BY_ADDRESS,
    .shows_ending = true,
    .write = write_annotated,
};
REGISTER_PLUGIN(annotate_plugin);
