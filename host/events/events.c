#include "host/events/events.h"

#include <cpuid.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "host/events/vendor.h"
#include "host/util/escape.h"
#include "vpmu/model/pmu.h"

enum {
    SUGGESTIONS = 3
};

static const char *const descriptions[EVENT_RAW] = {
    [EVENT_CYCLES] = "Core clock cycles while not halted",
    [EVENT_INSTRUCTIONS] = "Instructions retired",
    [EVENT_BUS_CYCLES] = "Bus or crystal clock cycles while not halted",
    [EVENT_CACHE_REFERENCES] = "Requests to the last-level cache (AMD: L2)",
    [EVENT_CACHE_MISSES] = "Those that missed it",
    [EVENT_BRANCHES] = "Branches retired",
    [EVENT_BRANCH_MISSES] = "Those that were mispredicted",
    [EVENT_SLOTS] = "Top-down issue slots",
    [EVENT_REF_CYCLES] = "Cycles at the TSC's rate while not halted",
    [EVENT_TIME] = "Nanoseconds, from a timer; it needs no PMU",
};

static const char *folder_of(const struct event_target *target)
{
    const char *folder = target->folder ? target->folder : getenv("PMCKIT_EVENTS");

    return folder && *folder && target->cpu_count ? folder : NULL;
}

static bool has_pmu(const struct cpu_description *cpu)
{
    return cpu->kind != PMU_NONE &&
           (cpu->health == PMU_UNPROBED || cpu->health >= PMU_INTERRUPT_TAKEN);
}

static bool offers(const struct event_target *target, enum event_kind kind)
{
    if (!target->cpu_count)
        return true;
    if (kind == EVENT_TIME)
        return !(target->cpus->flags & CPU_PMU_IS_EMULATED);
    return has_pmu(target->cpus) && event_available(kind, target->cpus);
}

static bool refuse(const char *name, const char *reason, const struct event_target *target,
                   struct error *error)
{
    struct output offered = {0};

    for (enum event_kind kind = 0; kind < EVENT_RAW; kind++) {
        if (offers(target, kind))
            output_printf(&offered, "%s%s", offered.used ? ", " : "", event_kind_names(kind));
    }
    error_set(error, EX_UNAVAILABLE, "'%s' %s; this target has %.*s", name, reason,
              (int)offered.used, offered.used ? offered.buffer : "");
    output_close(&offered);
    return false;
}

static bool check(const char *name, const char *spelling, const struct event_target *target,
                  struct error *error)
{
    struct event_spec spec;
    struct event_encoding encoding;
    enum event_error fault = event_spec_parse(&spec, spelling, strlen(spelling));

    if (fault)
        return error_set(error, EX_USAGE, "'%s' %s", name, event_error_text(fault));
    if (!target->cpu_count || (spec.kind == EVENT_TIME && offers(target, EVENT_TIME)))
        return true;
    if (spec.kind == EVENT_TIME)
        return refuse(name, "needs the timer, which the emulated PMU uses itself (try --pmu none)",
                      target, error);
    if (!has_pmu(target->cpus))
        return refuse(name, "needs a PMU (under QEMU, try --pmu skylake)", target, error);
    fault = event_encode(&spec, target->cpus, &encoding);
    return !fault || refuse(name, event_error_text(fault), target, error);
}

static size_t edit_distance(const char *left, const char *right)
{
    size_t row[EVENT_NAME_SIZE], length = strnlen(right, EVENT_NAME_SIZE - 1);

    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *left; left++) {
        size_t diagonal = row[0]++;

        for (size_t j = 1; j <= length; j++) {
            size_t changed = diagonal + (tolower((unsigned char)*left) != right[j - 1]);

            diagonal = row[j];
            row[j] = MIN(MIN(row[j], row[j - 1]) + 1, changed);
        }
    }
    return row[length];
}

struct suggestion {
    size_t distance;
    const char *name;
};

static int nearest_first(const void *left_item, const void *right_item)
{
    const struct suggestion *left = left_item, *right = right_item;

    return left->distance != right->distance ? COMPARE(left->distance, right->distance)
                                             : strcmp(left->name, right->name);
}

static void suggest(const char *name, const vendor_events *vendor, bool has_folder,
                    struct error *error)
{
    ARRAY(struct suggestion) all = {0};
    struct output text = {0};

    for (enum event_kind kind = 0; kind < EVENT_RAW; kind++) {
        for (const char *alias = event_kind_names(kind); *alias; alias += strlen(alias) + 1)
            array_push(&all, (struct suggestion){edit_distance(name, alias), alias});
    }
    array_each (event, vendor)
        array_push(&all, (struct suggestion){edit_distance(name, event->name), event->name});
    array_sort(&all, nearest_first);
    for (size_t i = 0; i < SUGGESTIONS; i++)
        output_printf(&text, "%s%s", i ? ", " : "", all.items[i].name);
    error_set(error, EX_USAGE, "there is no event '%s'; the nearest names are %.*s%s", name,
              (int)text.used, text.buffer,
              has_folder ? "" : ". For a vendor's names, give --events FOLDER");
    output_close(&text);
    array_free(&all);
}

/* Rewrites a vendor's name as raw encodings, one for each core type that has it. */
static void rewrite(char spelling[EVENT_SPELLING_SIZE], const char *text,
                    const struct event_target *target, struct error *error)
{
    char *name = xstrndup(text, strcspn(text, ":,"));
    const char *folder = folder_of(target);
    vendor_events events = {0};
    struct output raw = {0};

    for (size_t type = 0; folder && type < target->cpu_count; type++) {
        vendor_events_free(&events);
        events = vendor_events_load(folder, &target->cpus[type], error);
        array_each (event, &events) {
            if (strcasecmp(event->name, name) != 0)
                continue;
            if (event->unsupported)
                error_set(error, EX_UNAVAILABLE,
                          "'%s' needs an extra register or bit that the agent does not set", name);
            if (target->cpus[type].flags & CPU_IS_HYBRID)
                output_printf(&raw, "core=0x%x,", target->cpus[type].core_id);
            output_printf(&raw, "config=0x%" PRIx64 ",", event->encoding.select);
            if (event->encoding.counters)
                output_printf(&raw, "counters=0x%" PRIx64 ",", event->encoding.counters);
            break;
        }
    }
    if (raw.used) {
        const char *modifiers = text + strlen(name);

        snprintf(spelling, EVENT_SPELLING_SIZE, "%.*s%s,name=%.*s", (int)raw.used - 1, raw.buffer,
                 modifiers, EVENT_NAME_SIZE - 1, name);
    } else {
        suggest(name, &events, folder != NULL, error);
    }
    vendor_events_free(&events);
    output_close(&raw);
    free(name);
}

bool events_resolve(struct event_list *list, const char *argument,
                    const struct event_target *target, struct error *error)
{
    for (const char *rest = argument; *rest && !error->status;) {
        size_t length = event_list_first(rest, strlen(rest));
        char *text = xstrndup(rest, length);
        struct event_spec spec;

        list->spellings = xrealloc(list->spellings, (list->count + 1) * sizeof(*list->spellings));

        char *spelling = list->spellings[list->count++];

        snprintf(spelling, EVENT_SPELLING_SIZE, "%s", text);
        if (length >= EVENT_SPELLING_SIZE || strpbrk(text, " \t\n\""))
            error_set(error, EX_USAGE,
                      "'%s' is not an event: it is too long, or holds a blank or a quote", text);
        else if (event_spec_parse(&spec, text, length) == EVENT_UNKNOWN_NAME)
            rewrite(spelling, text, target, error);
        if (!error->status)
            check(text, spelling, target, error);
        free(text);
        rest += length + (rest[length] != '\0');
    }
    return !error->status;
}

void event_list_free(struct event_list *list)
{
    free(list->spellings);
    *list = (struct event_list){0};
}

static void list_one(struct output *out, const char *name, const char *description)
{
    output_escaped(out, name, ESCAPE_TEXT);
    if (description) {
        output_repeat(out, ' ', 2 + (strlen(name) < 32 ? 32 - strlen(name) : 0));
        output_escaped(out, description, ESCAPE_TEXT);
    }
    output_char(out, '\n');
}

size_t events_list(struct output *out, const struct event_target *target, const char *part,
                   bool described, struct error *error)
{
    const char *folder = folder_of(target);
    size_t count = 0;

    for (enum event_kind kind = 0; kind < EVENT_RAW; kind++) {
        const char *usual = event_kind_names(kind);
        char *same = xasprintf("The same as %s", usual);

        for (const char *name = usual; *name && offers(target, kind); name += strlen(name) + 1) {
            if (!part || strcasestr(name, part)) {
                list_one(out, name, !described ? NULL : name == usual ? descriptions[kind] : same);
                count++;
            }
        }
        free(same);
    }
    for (size_t type = 0; folder && has_pmu(target->cpus) && type < target->cpu_count; type++) {
        vendor_events events = vendor_events_load(folder, &target->cpus[type], error);

        array_each (event, &events) {
            if (!error->status && !event->unsupported && (!part || strcasestr(event->name, part))) {
                list_one(out, event->name, described ? event->description : NULL);
                count++;
            }
        }
        vendor_events_free(&events);
    }
    return count;
}

static void read_host(const void *context, uint32_t leaf, uint32_t subleaf, uint32_t registers[4])
{
    (void)context;
    __cpuid_count(leaf, subleaf, registers[0], registers[1], registers[2], registers[3]);
}

static void read_model(const void *context, uint32_t leaf, uint32_t subleaf, uint32_t registers[4])
{
    struct vpmu_cpuid answer = vpmu_cpuid(context, leaf, subleaf);

    memcpy(registers, &answer, sizeof(answer));
}

size_t events_describe_pmu(const char *name, struct cpu_description cpus[EVENT_CORE_TYPES])
{
    struct vpmu_config config;
    struct vpmu model;
    size_t count = 0;

    if (strcasecmp(name, "none") == 0 || strcasecmp(name, "host") == 0) {
        cpus[0] = (struct cpu_description){0};
        if (strcasecmp(name, "host") == 0)
            cpu_describe(cpus, read_host, NULL);
        return 1;
    }
    if (vpmu_config_parse(&config, name))
        return 0;
    for (; count == 0 || (count == 1 && config.profile->cores[1].native_model); count++) {
        vpmu_reset(&model, &config, (unsigned)count);
        cpu_describe(&cpus[count], read_model, &model);
        cpus[count].flags |= CPU_PMU_IS_EMULATED;
    }
    return count;
}
