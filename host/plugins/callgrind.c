/* pmcstat -F: for KCachegrind and callgrind_annotate. */
#include <ctype.h>
#include <inttypes.h>

#include "host/report/edges.h"
#include "host/report/facts.h"
#include "host/report/places.h"
#include "host/report/selection.h"
#include "host/util/escape.h"

enum {
    EVENT_NAME_LENGTH = 39
};

struct calls {
    struct edge_table own, made;
    ARRAY(uint64_t) seen_in; /* by function: the last sample that had it */
    ARRAY(struct known_place {
        uint32_t function; /* plus 1, if the location has no inlined frames */
    })
    places;
    uint64_t sample_number;
};

/* A recursive function is entered once in a sample, or its inclusive cost would pass the total. */
static inline void enter(struct calls *calls, struct edge_key *site, uint32_t function,
                         uint64_t cost)
{
    uint64_t *seen = array_slot(&calls->seen_in, function);

    site->callee = function;
    if (*seen != calls->sample_number)
        edge_count(&calls->made, *site, cost);
    *seen = calls->sample_number;
}

static void count_calls(struct report *report, const struct profile_sample *sample)
{
    struct calls *calls = report->state;
    struct edge_key site = {.location = PROFILE_NONE, .event = (uint16_t)sample->event};

    calls->sample_number++;
    for (size_t depth = sample->depth; depth--;) {
        uint32_t location = sample->locations[depth],
                 plain = array_slot(&calls->places, location)->function;
        size_t level = 1;
        const struct profile_frame *frames =
            plain ? NULL : profile_frames(report->profile, location, &level);

        if (!plain && level == 1)
            calls->places.items[location].function = frames->function + 1;
        while (level--) {
            enter(calls, &site, plain ? plain - 1 : frames[level].function, sample->cost);
            site.location = location;
            site.level = (uint16_t)level;
        }
    }
    site.callee = PROFILE_NONE;
    edge_count(&calls->own, site, sample->cost);
}

struct entry {
    uint32_t function; /* that holds it; PROFILE_NONE for the root */
    uint32_t line;
    const char *file;
    const struct edge *edge;
};

static int by_function(const void *left_item, const void *right_item)
{
    const struct entry *left = left_item, *right = right_item;

    if (left->function != right->function)
        return COMPARE(left->function + 1, right->function + 1);
    if (left->edge->key.callee != right->edge->key.callee)
        return COMPARE(left->edge->key.callee + 1, right->edge->key.callee + 1);
    return COMPARE(left->edge, right->edge);
}

struct writer {
    struct report *report;
    ARRAY(struct profile_frame) homes; /* by function; the id is plus 1 */
    struct profile_count own[PROFILE_MAX_EVENTS], calls[PROFILE_MAX_EVENTS]; /* written so far */
};

/* A name that starts with a bracket would be read as the number of an earlier one. */
static const char *guard_of(const char *name)
{
    return name && name[strspn(name, " ")] == '(' ? "_" : "";
}

static void write_field(struct output *out, const char *key, const char *text)
{
    output_text(out, key);
    output_text(out, guard_of(text));
    output_escaped(out, text ? text : "???", ESCAPE_TEXT);
    output_char(out, '\n');
}

/* A function that is only ever inlined is at home where it is first seen. */
static void find_home(struct writer *writer, uint32_t function, const struct entry *inside)
{
    struct profile_frame *home = array_slot(&writer->homes, function);

    if (home->function)
        return;
    *home = profile_function_source(writer->report->profile, function);
    if (!home->file)
        *home = (struct profile_frame){0, inside->line, inside->file};
    home->function = function + 1;
}

static void write_function(const struct writer *writer, uint32_t function, bool is_callee)
{
    const struct profile *profile = writer->report->profile;
    struct output *out = writer->report->out;
    char *name = function_label(profile, function, writer->report->options->pmcstat);

    write_field(
        out, is_callee ? "cob=" : "ob=", image_label(profile, profile->functions[function].image));
    write_field(out, is_callee ? "cfi=" : "fl=",
                function < writer->homes.count ? writer->homes.items[function].file : NULL);
    output_printf(out, "%s%s%s\n", is_callee ? "cfn=" : "fn=", guard_of(name), name);
    free(name);
}

static void write_entry(struct writer *writer, const struct entry *entry)
{
    const struct profile *profile = writer->report->profile;
    struct output *out = writer->report->out;
    struct edge_key key = entry->edge->key;
    uint64_t samples = next_mean_samples(
        profile, key.event, &(key.callee == PROFILE_NONE ? writer->own : writer->calls)[key.event],
        entry->edge->count);

    if (key.callee != PROFILE_NONE) {
        write_function(writer, key.callee, true);
        output_printf(out, "calls=%" PRIu64 " 0x%" PRIx64 " %" PRIu32 "\n",
                      entry->edge->count.samples, function_address(profile, key.callee),
                      key.callee < writer->homes.count ? writer->homes.items[key.callee].line : 0);
    }
    output_text(out, "0x");
    output_hex(out, key.location == PROFILE_NONE ? 0 : location_address(profile, key.location));
    output_char(out, ' ');
    output_decimal(out, entry->line);
    for (size_t event = 0; event < profile->event_count; event++) {
        output_char(out, ' ');
        output_decimal(out, event == key.event ? samples : 0);
    }
    output_char(out, '\n');
}

static void write_header(const struct report *report)
{
    const struct profile *profile = report->profile;

    output_text(report->out, report->options->pmcstat ? "" : "# callgrind format\n");
    output_printf(report->out, "version: 1\ncreator: %s\n",
                  report->options->pmcstat ? "pmcstat" : "pmckit");
    if (!report->options->pmcstat)
        write_runs(report->out, profile, "desc: Run: ");
    output_text(report->out, "positions: instr line\nevents:");
    for (size_t event = 0; event < profile->event_count; event++) {
        char *name = xasprintf("%s_%zu", profile->events[event].name, event);

        output_text(report->out, isalpha((unsigned char)*name) ? " " : " e");
        for (size_t i = 0; name[i] && i < EVENT_NAME_LENGTH; i++)
            output_char(report->out, (char)(isalnum((unsigned char)name[i]) ? name[i] : '_'));
        free(name);
    }
    output_text(report->out, "\nsummary:");
    for (size_t event = 0; event < profile->event_count; event++)
        output_printf(report->out, " %" PRIu64, profile->events[event].total.samples);
    output_text(report->out, "\nfl=???\nfn=root\n");
}

static struct entry entry_of(const struct profile *profile, const struct edge *edge)
{
    size_t count;

    if (edge->key.location == PROFILE_NONE)
        return (struct entry){.function = PROFILE_NONE, .edge = edge};

    struct profile_frame frame =
        profile_frames(profile, edge->key.location, &count)[edge->key.level];

    return (struct entry){frame.function, frame.line, frame.file, edge};
}

static bool write_callgrind(struct report *report)
{
    struct calls *calls = report->state;
    struct writer writer = {.report = report};
    ARRAY(struct entry) entries = {0};
    uint32_t current = PROFILE_NONE;

    array_each (edge, &calls->own.edges)
        array_push(&entries, entry_of(report->profile, edge));
    array_each (edge, &calls->made.edges)
        array_push(&entries, entry_of(report->profile, edge));
    array_sort(&entries, by_function);
    array_each (entry, &entries) {
        if (entry->function != PROFILE_NONE)
            find_home(&writer, entry->function, entry);
    }
    write_header(report);
    array_each (entry, &entries) {
        if (entry->function != current)
            write_function(&writer, current = entry->function, false);
        write_entry(&writer, entry);
    }
    array_free(&entries);
    array_free(&writer.homes);
    return true;
}

static void free_calls(struct report *report)
{
    struct calls *calls = report->state;

    edge_table_free(&calls->own);
    edge_table_free(&calls->made);
    array_free(&calls->seen_in);
    array_free(&calls->places);
}

static const struct plugin callgrind_plugin = {
    .format = "callgrind",
    .summary = "for KCachegrind and callgrind_annotate, as pmcstat -F",
    .detail = PROFILE_LINES,
    .state_size = sizeof(struct calls),
    .process = count_calls,
    .write = write_callgrind,
    .shutdown = free_calls,
};
REGISTER_PLUGIN(callgrind_plugin);
