#include "agent/core/sampler.h"

#include "agent/core/cpu.h"
#include "agent/core/service.h"

enum {
    CHORE_MS = 100,
    HOLD_MS = 25, /* two of the port's polls; with interrupts off there is none */
    RECORDS_PER_NMI = 3,
};

static void review_if_due(struct cpu *cpu, uint32_t event, uint64_t now)
{
    if (!cpu->paces[event].ticks_to_review)
        pace_review(&cpu->paces[event], &cpu->counters[event], &cpu->load, cpu->agent->tsc_hz, now);
}

/* Whether the sample log and the first event need nothing that a plain sample leaves out. */
static bool log_is_plain(const struct cpu *cpu)
{
    const struct shared_tally *tally = samples_tally(&cpu->log, 0);

    return !cpu->paces[0].owed_reason && tally->dropped == tally->reported &&
           !samples_are_behind(&cpu->log) && !cpu->log.unwinder.enters_user_mode;
}

/* When held samples are let go, whether or not the port has looked for images. */
static uint64_t hold_deadline(const struct cpu *cpu)
{
    return samples_are_held(&cpu->log) ? cpu->log.hold_tsc + agent_ticks(cpu->agent, HOLD_MS)
                                       : UINT64_MAX;
}

void sampler_end_plain_run(struct cpu *cpu, uint64_t now)
{
    review_if_due(cpu, 0, now);
    if (!log_is_plain(cpu) || hold_deadline(cpu) < cpu->plain_until)
        cpu->plain_until = 0;
}

static void take_sample(struct cpu *cpu, uint32_t event, const struct nmi_frame *frame,
                        uint64_t now)
{
    struct pace *pace = &cpu->paces[event];
    const struct extension_period period = {event_pmcid(event), (uint16_t)cpu->index,
                                            pace->owed_reason, pace_sample_period(pace)};

    if (journal_has_backlog(&cpu->agent->journal) ||
        !samples_prepare(&cpu->log, event, pace->owed_reason ? &period : NULL, now)) {
        samples_drop(&cpu->log, event);
        return;
    }
    pace->owed_reason = 0;
    samples_take(&cpu->log, event, frame, now);
}

static void keep_up_with_link(struct cpu *cpu, uint64_t now)
{
    const struct ring *ring = &cpu->log.ring;
    const uint32_t weight =
        pace_link_weight(&cpu->load, cpu->paces[0].weight, ring_head(ring), ring_tail(ring),
                         ring->mask + 1, cpu->agent->tsc_hz, now);

    for (uint32_t i = 0; i < cpu->event_count; i++)
        pace_set_weight(&cpu->paces[i], weight);
}

static void take_samples(struct cpu *cpu, const struct nmi_frame *frame, uint32_t due, uint64_t now)
{
    const struct agent *agent = cpu->agent;
    struct sample_log *log = &cpu->log;
    const bool was_behind = samples_are_behind(log);
    const uint32_t repeats = agent->repeats;

    if (now >= hold_deadline(cpu))
        samples_release(log);
    if (log->unwinder.enters_user_mode)
        agent->setup.machine->allow_user_reads();
    for (uint32_t event = 0; event < cpu->event_count; event++) {
        struct pace *pace = &cpu->paces[event];

        if (repeats != cpu->repeats_seen)
            pace->owed_reason = PERIOD_FREQUENCY;
        if (!(due >> event & 1))
            continue;
        if (pace_keeps_tick(pace))
            take_sample(cpu, event, frame, now);
        pace->ticks_to_review--;
        review_if_due(cpu, event, now);
        pace_choose_interval(pace, &cpu->counters[event], &cpu->load);
    }
    cpu->repeats_seen = repeats;
    if (was_behind)
        samples_catch_up(log, UNWIND_SAMPLE_WORK);
    if (agent->setup.link.ops->send)
        keep_up_with_link(cpu, now);
}

/* The chipset's error bits are the only sign of a foreign NMI that came together with ours. */
static bool system_error_appeared(struct cpu *cpu)
{
    const bool before = cpu->saw_system_error;

    cpu->saw_system_error = cpu->agent->setup.machine->has_system_error();
    return cpu->saw_system_error && !before;
}

static bool is_late_nmi(struct cpu *cpu, uint64_t now)
{
    cpu->saw_system_error = false;
    return !system_error_appeared(cpu) &&
           (now < cpu->forgive_tsc || now < cpu->nudged_until || cpu_has_request(cpu));
}

/* Returns whether a foreign NMI must be passed on. */
static bool do_chores(struct cpu *cpu, uint64_t now)
{
    const struct agent *agent = cpu->agent;
    const uint64_t due = agent->due_tsc, next = now + agent_ticks(agent, CHORE_MS);

    cpu->chore_tsc = due < next ? due : next;
    if (cpu->source == &cpu->pmu)
        cpu->forgive_tsc = next + agent_ticks(agent, LATE_NMI_MS);
    cpu_guard_source(cpu, now);
    if (cpu_is_overdue(cpu, cpu->chore_tsc))
        cpu->chore_tsc = cpu->leave_tsc;
    return cpu->index == 0 && system_error_appeared(cpu);
}

/* Others change what is tested here and then clear `plain_until`, so it is set before the test. */
static void allow_plain_samples(struct cpu *cpu)
{
    const struct agent *agent = cpu->agent;

    if (agent->setup.link.ops->send || !log_is_plain(cpu)) {
        cpu->plain_until = 0;
        return;
    }

    const uint64_t deadline = hold_deadline(cpu);

    cpu->plain_until = deadline < cpu->chore_tsc ? deadline : cpu->chore_tsc;
    if (cpu_has_request(cpu) || journal_has_backlog(&agent->journal) ||
        agent->repeats != cpu->repeats_seen)
        cpu->plain_until = 0;
}

/* Within one NMI, a CPU can stop and then start in a new session. */
static bool still_samples(const struct cpu *cpu, uint32_t starts)
{
    return cpu->state == CPU_SAMPLING && cpu->starts == starts;
}

bool sampler_attend(struct cpu *cpu, const struct nmi_frame *frame, uint32_t due, uint64_t now)
{
    struct agent *agent = cpu->agent;
    const bool was_sampling = cpu->state == CPU_SAMPLING;
    const uint32_t starts = cpu->starts;
    const bool has_chores = due && cpu->state >= CPU_UNSAMPLED && now >= cpu->chore_tsc;
    bool ours = due || is_late_nmi(cpu, now);

    if (has_chores && do_chores(cpu, now))
        ours = false;

    /* This comes before the walk, which must not read code that the request says is gone. */
    cpu_answer(cpu);
    if (cpu_is_overdue(cpu, now))
        cpu_leave(cpu);
    if (was_sampling && still_samples(cpu, starts))
        take_samples(cpu, frame, due, now);
    if (has_chores || agent->answered || (was_sampling && agent->setup.link.ops->send))
        agent_serve(agent, RECORDS_PER_NMI * cpu->event_count);

    /* Once the CPU has stopped, its load and its log are no longer its own. */
    if (was_sampling && still_samples(cpu, starts)) {
        allow_plain_samples(cpu);
        load_add(&cpu->load, (uint32_t)(agent_now(agent) - now));
    }

    const struct cpu_source *source = cpu->source;

    source->ops->resume(source->state);
    return ours;
}
