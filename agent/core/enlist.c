#include "agent/core/enlist.h"

#include "agent/core/cpu.h"

enum {
    DEFAULT_FREQUENCY = 1000
};

static const struct cpu_source *source_of(const struct cpu *cpu, enum sample_source kind)
{
    return kind == SOURCE_PMU ? &cpu->pmu : &cpu->timer;
}

void enlist_fill_defaults(const struct cpu *cpu, struct session_options *options)
{
    if (!options->event_count) {
        const bool by_pmu =
            options->source ? options->source == SOURCE_PMU : cpu->pmu.ability == SOURCE_SAMPLES;
        const struct span name = span_of(by_pmu ? "cycles" : "time");

        options->events[0] = (struct session_event){.sampled = true};
        event_spec_parse(&options->events[0].spec, name.text, name.length);
        options->event_count = 1;
    }
    if (!options->source)
        options->source = options->events[0].spec.kind == EVENT_TIME ? SOURCE_TIMER : SOURCE_PMU;
    for (uint32_t i = 0; i < options->event_count; i++) {
        struct session_event *event = &options->events[i];

        if (!event->period && !event->frequency) {
            event->period = options->period;
            event->frequency = options->frequency ? options->frequency : DEFAULT_FREQUENCY;
        }
    }
}

static bool check_ability(const struct cpu *cpu, const struct session_options *options,
                          struct message *why)
{
    const struct cpu_source *source = source_of(cpu, options->source);
    const bool has_timer = options->source == SOURCE_PMU && cpu->timer.ability == SOURCE_SAMPLES;

    if (options->source == SOURCE_TIMER && (cpu->description.flags & CPU_PMU_IS_EMULATED))
        return message_add(why,
                           "the emulated PMU needs the timer for itself; use --pmu none for time");
    for (uint32_t i = 0; i < options->event_count; i++) {
        const struct session_event *event = &options->events[i];

        if (source->ability < (event->sampled ? SOURCE_SAMPLES : SOURCE_COUNTS_ONLY))
            return message_add(why, "cannot %s %s: %s%s", event->sampled ? "sample" : "count",
                               event->spec.name, source->obstacle.text,
                               has_timer ? "; this target can sample only time" : "");
    }
    return true;
}

static bool check_period(const struct session_event *event, const struct source_counter *counter,
                         struct message *why)
{
    if (!event->sampled || !event->period ||
        (event->period >= counter->min_period && event->period <= counter->max_period))
        return true;
    return message_add(why, "the period of %s must be from %lu to %lu", event->spec.name,
                       counter->min_period, counter->max_period);
}

bool enlist_try(struct cpu *cpu, const struct session_options *options, struct message *why)
{
    const struct cpu_source *source = source_of(cpu, options->source);

    if (!cpu_is_at_rest(cpu))
        return message_add(why, "the CPU does not answer");
    if (!check_ability(cpu, options, why))
        return false;
    for (uint32_t i = 0; i < options->event_count; i++)
        cpu->counters[i] = (struct source_counter){.spec = &options->events[i].spec,
                                                   .sampled = options->events[i].sampled};
    if (!source->ops->configure(source->state, cpu->counters, options->event_count, why))
        return false;
    for (uint32_t i = 0; i < options->event_count; i++) {
        if (!check_period(&options->events[i], &cpu->counters[i], why))
            return false;
    }
    return true;
}

static void clear_accounts(struct cpu *cpu)
{
    const struct session_options *options = &cpu->agent->session.options;

    cpu->event_count = 0;
    for (uint32_t i = 0; i < MAX_EVENTS; i++)
        cpu->counts[i] = cpu->counts_at_switch[i] = 0;
    samples_begin(&cpu->log, options->depth, options->user_stacks);
}

void enlist_reset(struct cpu *cpu)
{
    cpu->role = ROLE_NONE;
    if (cpu_is_at_rest(cpu))
        clear_accounts(cpu);
}

void enlist(struct cpu *cpu)
{
    struct agent *agent = cpu->agent;
    const struct session_options *options = &agent->session.options;
    const struct cpu_source *source = source_of(cpu, options->source);
    struct message why = {0};

    if (cpu->role != ROLE_NONE)
        return;
    message_add(&why, "CPU %u is left out: ", cpu->index);
    if (!enlist_try(cpu, options, &why)) {
        cpu->role = ROLE_LEFT_OUT;
        journal_add_message(&agent->journal, MESSAGE_NOTE, why.text, agent_now(agent));
        return;
    }
    clear_accounts(cpu); /* it may not have been at rest when the session began */
    cpu->role = ROLE_ENLISTED;
    cpu->source = source;
    cpu->event_count = options->event_count;
    load_begin(&cpu->load, options->seed, cpu->index, ring_head(&cpu->log.ring));
    for (uint32_t i = 0; i < options->event_count; i++)
        pace_begin(&cpu->paces[i], &options->events[i], &cpu->counters[i], &cpu->load);
    if (source->ops->share)
        source->ops->share(source->state, true);
}

void enlist_discharge(struct cpu *cpu)
{
    const struct cpu_source *source = cpu->source;

    if (cpu->role != ROLE_ENLISTED)
        return;
    if (source->ops->share)
        source->ops->share(source->state, false);

    /* It will not finish its walks, so the reader must not wait for them. */
    if (!cpu_is_at_rest(cpu))
        ring_set_unfinished(&cpu->log.ring, 0);
}
