#include "host/target/measurement.h"

#include <inttypes.h>

#include "host/util/memory.h"
#include "host/util/output.h"

bool measurement_add_event(struct measurement *measurement, struct requested_event event)
{
    if (measurement->event_count == MAX_REQUESTED_EVENTS)
        return false;
    measurement->events[measurement->event_count++] = event;
    return true;
}

bool measurement_is_asked(const struct measurement *measurement)
{
    return measurement->event_count || measurement->period || measurement->frequency ||
           measurement->agent_options.count || measurement->usual_counts;
}

static void add_rate(struct output *text, uint64_t period, uint64_t frequency)
{
    if (period || frequency)
        output_printf(text, "%s %" PRIu64 " ", period ? "-n" : "-F", period ? period : frequency);
}

/* As many of the everyday events as the CPU has and can hold at once. */
static void add_usual_counts(struct output *text, const struct event_target *target)
{
    static const enum event_kind usual[] = {EVENT_CYCLES,           EVENT_INSTRUCTIONS,
                                            EVENT_BRANCHES,         EVENT_BRANCH_MISSES,
                                            EVENT_CACHE_REFERENCES, EVENT_CACHE_MISSES};
    const struct cpu_description *cpu = target->cpus;
    bool counts = target->cpu_count && cpu->kind != PMU_NONE &&
                  (cpu->health == PMU_UNPROBED || cpu->health >= PMU_INTERRUPT_TAKEN);
    uint64_t free = counts ? cpu->counters & ~cpu->taken : 0;
    int room =
        __builtin_popcountll(free & (COUNTERS_GENERAL | COUNTER_FIXED(0) | COUNTER_FIXED(1)));

    if (!counts)
        output_text(text, "-s time ");
    for (size_t i = 0; i < ARRAY_SIZE(usual) && (int)i < room; i++) {
        if (event_available(usual[i], cpu))
            output_printf(text, "-s %s ", event_kind_names(usual[i]));
    }
}

char *measurement_options(const struct target_request *request, const struct cpu_description *cpus,
                          size_t cpu_count, uint64_t usual_frequency, struct error *error)
{
    const struct measurement *measurement = &request->measurement;
    const struct event_target target = {cpus, cpu_count, measurement->events_folder};
    uint64_t frequency = measurement->frequency ? measurement->frequency : usual_frequency;
    struct output text = {0};

    if (measurement->period && measurement->frequency)
        error_set(error, EX_USAGE, "-n and -F cannot be used together");
    for (const struct requested_event *event = measurement->events;
         event < measurement->events + measurement->event_count; event++) {
        struct event_list list = {0};

        events_resolve(&list, event->name, &target, error);
        add_rate(&text, event->period ? event->period : measurement->period,
                 frequency ? frequency : 1000);
        for (size_t i = 0; i < list.count; i++)
            output_printf(&text, "%s %s ", event->counting ? "-s" : "-e", list.spellings[i]);
        event_list_free(&list);
    }
    if (!measurement->event_count && measurement->usual_counts)
        add_usual_counts(&text, &target);
    else if (!measurement->event_count)
        add_rate(&text, measurement->period, frequency);
    if (request->duration > 0)
        output_printf(&text, "--duration %.0f ", MAX(request->duration * 1000, 1));
    for (size_t i = 0; i < measurement->agent_options.count; i++)
        output_printf(&text, "%s ", measurement->agent_options.words[i]);
    if (!error->status)
        return output_take(&text);
    output_close(&text);
    return NULL;
}
