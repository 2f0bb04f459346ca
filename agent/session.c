#include "agent/session.h"

#include "agent/agent.h"
#include "agent/journal.h"
#include "agent/threads.h"
#include "drivers/pmu/pmu.h"

enum {
    DEFAULT_FREQUENCY = 1000
};

struct session session;

static struct cpu_source *source_of(struct cpu *cpu, enum sample_source kind)
{
    return kind == SOURCE_PMU ? &cpu->pmu : &cpu->timer;
}

static void fill_defaults(struct session_options *options)
{
    if (!options->event_count) {
        const bool by_pmu = options->source ? options->source == SOURCE_PMU
                                            : agent.cpus[0]->pmu.ability == SOURCE_SAMPLES;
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

static bool check_ability(struct cpu *cpu, const struct session_options *options,
                          struct message *why)
{
    const struct cpu_source *source = source_of(cpu, options->source);
    const bool has_timer = options->source == SOURCE_PMU && cpu->timer.ability == SOURCE_SAMPLES;

    if (options->source == SOURCE_TIMER &&
        (pmu_description(cpu->pmu.state)->flags & CPU_PMU_IS_EMULATED))
        return message_add(why,
                           "the emulated PMU needs the timer for itself; use --pmu none for time");
    for (uint32_t i = 0; i < options->event_count; i++) {
        const struct session_event *event = &options->events[i];

        if (source->ability < (event->sampled ? SOURCE_SAMPLES : SOURCE_COUNTS_ONLY))
            return message_add(why, "cannot %s %s: %s%s", event->sampled ? "sample" : "count",
                               event->spec.name,
                               cpu->platform.cpu ? "this CPU has no such source"
                                                 : cpu_source_obstacle(options->source),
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

static bool configure(struct cpu *cpu, const struct session_options *options,
                      struct cpu_source *source, struct source_counter *counters,
                      struct message *why)
{
    if (!check_ability(cpu, options, why))
        return false;
    for (uint32_t i = 0; i < options->event_count; i++)
        counters[i] =
            (struct source_counter){&options->events[i].spec, options->events[i].sampled, 0, 0, 0};
    if (!source->ops->configure(source->state, counters, options->event_count, why))
        return false;
    for (uint32_t i = 0; i < options->event_count; i++) {
        if (!check_period(&options->events[i], &counters[i], why))
            return false;
    }
    return true;
}

static bool could_configure(struct cpu *cpu, const struct session_options *options,
                            struct message *why)
{
    struct cpu_source copy = *source_of(cpu, options->source);
    struct source_counter counters[MAX_EVENTS];

    return configure(cpu, options, &copy, counters, why);
}

static void enlist(struct cpu *cpu)
{
    const struct session_options *options = &session.options;
    const uint32_t deepest = (agent.geometry.slack - (uint32_t)sizeof(struct pmclog_callchain)) / 8;
    struct message why = {0};

    message_add(&why, "CPU %u is left out: ", cpu->platform.cpu);
    cpu->source = source_of(cpu, options->source);
    cpu->configured = configure(cpu, options, cpu->source, cpu->counters, &why);
    if (!cpu->configured) {
        journal_add_message(MESSAGE_NOTE, why.text);
        return;
    }
    cpu->depth = options->depth && options->depth < deepest ? options->depth : deepest;
    cpu->unwinder.enters_user_mode = options->user_stacks;
    cpu->load = (struct load){.random = (options->seed + 1) * UINT64_C(0x9E3779B97F4A7C15) +
                                        cpu->platform.cpu,
                              .reviewed_head = cpu->ring->head,
                              .reviewed_tail = cpu->ring->head};
    for (uint32_t i = 0; i < options->event_count; i++) {
        const struct session_event *event = &options->events[i];

        pace_begin(&cpu->paces[i], event,
                   pace_first_period(event, &cpu->counters[i], agent.tsc_hz));
        if (event->sampled)
            pace_choose_interval(&cpu->paces[i], &cpu->counters[i], &cpu->load);
    }
}

static uint32_t left_out[MAX_CPUS / 32];

void session_admit(struct cpu *cpu)
{
    uint32_t *word = &left_out[cpu->platform.cpu / 32];
    const uint32_t bit = 1u << cpu->platform.cpu % 32;

    if (!session.running)
        return;
    if (!cpu->configured && !(*word & bit))
        enlist(cpu);
    *word |= cpu->configured ? 0 : bit;
    if (!session.paused)
        cpu_obey(cpu, REQUEST_START);
}

static void begin(const struct session_options *options)
{
    session =
        (struct session){.options = *options, .source = options->source, .start_tsc = hw_rdtsc()};
    __builtin_memset(left_out, 0, sizeof left_out);
    for (uint32_t index = 0; index < agent.geometry.cpu_count; index++) {
        struct cpu *cpu = agent.cpus[index];

        cpu->configured = false;
        __builtin_memset(cpu->counts, 0, sizeof cpu->counts);
        __builtin_memset(cpu->counts_at_switch, 0, sizeof cpu->counts_at_switch);
        __builtin_memset(cpu->ring->tallies, 0, sizeof cpu->ring->tallies);
    }
}

bool session_start(const struct session_options *asked, struct message *why)
{
    static struct session_options options; /* too large for the NMI stack */

    if (session.running)
        return message_add(why, "counters are running already; stop them first");
    if (!agent.cpus[0]->probed)
        return message_add(why, "the first CPU is not attached");
    options = *asked;
    fill_defaults(&options);
    if (!could_configure(agent.cpus[0], &options, why))
        return false;
    begin(&options);
    enlist(agent.cpus[0]);
    journal_open(false);
    for (uint32_t index = 1; index < agent.geometry.cpu_count; index++) {
        if (agent.cpus[index]->attached)
            enlist(agent.cpus[index]);
    }
    threads_reset_counts();
    session.next_interval_tsc = session.start_tsc + agent_ticks(options.interval_ms);
    session.running = true;
    session.paused = true;
    return true;
}

void session_stop(enum exit_reason reason, uint64_t status)
{
    if (!session.running)
        return;
    cpus_request(REQUEST_STOP);
    session.end_tsc = hw_rdtsc();
    session.exit = (struct extension_exit){reason, status, 0};
    threads_report_counts();
    session.running = false;
    journal_close();
}

void session_pause(bool paused)
{
    if (!session.running || session.paused == paused)
        return;
    session.paused = paused;
    cpus_request(paused ? REQUEST_STOP : REQUEST_START);
}

void session_refresh_counts(void)
{
    if (session.running)
        cpus_request(REQUEST_READ);
}

static void write_counts(void)
{
    session_refresh_counts();
    for (uint32_t index = 0; index < agent.geometry.cpu_count; index++) {
        const struct cpu *cpu = agent.cpus[index];

        for (uint32_t i = 0; i < session.options.event_count; i++) {
            const struct extension_counts counts = {event_pmcid(i), (uint16_t)index, false,
                                                    cpu->counts[i]};

            journal_add(EXTENSION_COUNTS, &counts, sizeof counts);
        }
    }
}

void session_keep_time(uint64_t now)
{
    const struct session_options *options = &session.options;

    if (!session.running)
        return;
    if (options->duration_ms && now - session.start_tsc >= agent_ticks(options->duration_ms)) {
        session_stop(EXIT_DURATION, 0);
    } else if (options->interval_ms && now >= session.next_interval_tsc) {
        const uint64_t interval = agent_ticks(options->interval_ms);

        session.next_interval_tsc += ((now - session.next_interval_tsc) / interval + 1) * interval;
        write_counts();
    }
}

void session_report_failure(const struct message *why, uint64_t status)
{
    static const struct session_options none;

    if (!session.running) {
        begin(&none);
        session.running = true;
        journal_open(false);
    }
    journal_add_message(MESSAGE_ERROR, why->text);
    session_stop(EXIT_AGENT_ERROR, status);
}
