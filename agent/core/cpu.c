#include "agent/core/cpu.h"

enum {
    GUARD_MS = 1000
};

bool cpu_is_at_rest(const struct cpu *cpu)
{
    const uint32_t request = cpu->request;

    return !cpu_is_attached(cpu) || (cpu->answer == request && !(request & REQUEST_RUN));
}

struct cpu *cpu_current(const struct agent *agent)
{
    const uint32_t id = agent->setup.machine->hardware_id(agent);

    each_cpu (cpu, agent) {
        if (cpu->state != CPU_NEW && cpu->hardware_id == id)
            return cpu;
    }
    return NULL;
}

/* The next NMI must look at the new state before it takes a sample. */
static void set_state(struct cpu *cpu, enum cpu_state state)
{
    cpu->state = state;
    cpu->plain_until = 0;
}

static void expect_late_nmi(struct cpu *cpu)
{
    cpu->forgive_tsc = agent_now(cpu->agent) + agent_ticks(cpu->agent, LATE_NMI_MS);
}

static bool source_runs(const struct cpu *cpu)
{
    return cpu->state >= CPU_UNSAMPLED;
}

static void read_source(const struct cpu *cpu, uint64_t counts[MAX_EVENTS])
{
    const struct cpu_source *source = cpu->source;

    for (uint32_t i = 0; i < cpu->event_count; i++)
        counts[i] = source->ops->read(source->state, i);
}

static void publish_counts(struct cpu *cpu)
{
    uint64_t counts[MAX_EVENTS] = {0};

    read_source(cpu, counts);
    for (uint32_t i = 0; i < MAX_EVENTS; i++)
        cpu->counts[i] = counts[i];
}

static void start(struct cpu *cpu)
{
    const struct cpu_source *source = cpu->source;
    const uint64_t now = agent_now(cpu->agent);

    for (uint32_t i = 0; i < cpu->event_count; i++)
        pace_resume(&cpu->paces[i], &cpu->load, now);
    cpu->chore_tsc = 0;
    cpu->starts++;
    set_state(cpu, CPU_SAMPLING);
    source->ops->start(source->state);
}

static void stop(struct cpu *cpu)
{
    const struct cpu_source *source = cpu->source;

    expect_late_nmi(cpu);
    set_state(cpu, CPU_IDLE);
    cpu->must_linger = source->ops->stop(source->state);
    publish_counts(cpu);
    samples_finish(&cpu->log);
    expect_late_nmi(cpu);
}

static void forget_stale_code(struct cpu *cpu)
{
    const struct address_range stale = {cpu->stale_start, cpu->stale_end};

    if (stale.start < stale.end)
        samples_forget(&cpu->log, stale);
}

static void carry_out(struct cpu *cpu, uint32_t request)
{
    forget_stale_code(cpu);
    if (!source_runs(cpu) && (request & REQUEST_RUN))
        start(cpu);
    else if (source_runs(cpu) && !(request & REQUEST_RUN))
        stop(cpu);
    else if (source_runs(cpu))
        publish_counts(cpu);
    cpu->answer = request;
    cpu->agent->answered = true;
}

void cpu_answer(struct cpu *cpu)
{
    while (cpu_has_request(cpu) && !atomic_exchange(&cpu->claimed, true)) {
        /* An NMI may have answered, or left, just before the claim. */
        if (cpu_has_request(cpu))
            carry_out(cpu, cpu->request);
        cpu->claimed = false;
    }
}

static void let_go(struct cpu *cpu)
{
    cpu->claimed = false;
    cpu_answer(cpu);
}

bool cpu_attach(struct cpu *cpu, struct message *why)
{
    const struct agent_setup *setup = &cpu->agent->setup;
    const uint32_t request = cpu->request;

    /* If it is still attached, an INIT ended its last visit. */
    cpu->claimed = false;
    cpu_leave(cpu);
    if (cpu->answer != request)
        forget_stale_code(cpu);
    cpu->answer = cpu->request = request & ~(uint32_t)REQUEST_RUN;
    if (!setup->machine->prepare_cpu(cpu, why) || !setup->port->take_nmis(cpu, why))
        return false;
    if (cpu->state == CPU_NEW) {
        cpu->hardware_id = setup->machine->hardware_id(cpu->agent);
        expect_late_nmi(cpu);
        setup->machine->find_sources(cpu);
    }
    cpu->state = CPU_IDLE;
    return true;
}

bool cpu_leave(struct cpu *cpu)
{
    if (atomic_exchange(&cpu->claimed, true))
        return false;
    if (source_runs(cpu))
        stop(cpu);
    if (cpu_is_attached(cpu))
        cpu->state = CPU_DETACHED;
    cpu->claimed = false;
    cpu->agent->answered = true;
    return true;
}

uint32_t cpu_read(const struct cpu *cpu, uint64_t counts[MAX_EVENTS])
{
    const uint32_t count = cpu->event_count;

    if (source_runs(cpu)) {
        read_source(cpu, counts);
        return count;
    }
    for (uint32_t i = 0; i < count; i++)
        counts[i] = cpu->counts[i];
    return count;
}

uint32_t cpu_claim_and_read(struct cpu *cpu, uint64_t counts[MAX_EVENTS])
{
    cpu->claimed = true;

    const uint32_t count = cpu_read(cpu, counts);

    let_go(cpu);
    return count;
}

void cpu_guard_source(struct cpu *cpu, uint64_t now)
{
    uint64_t counts[MAX_EVENTS];

    if (now >= cpu->guard_tsc) {
        cpu->guard_tsc = now + agent_ticks(cpu->agent, GUARD_MS);
        cpu_read(cpu, counts);
    }
}

bool cpu_borrow_log(struct cpu *cpu)
{
    cpu->claimed = true;
    if (!source_runs(cpu)) {
        let_go(cpu);
        return false;
    }
    set_state(cpu, CPU_UNSAMPLED);
    return true;
}

void cpu_return_log(struct cpu *cpu, bool sample_again)
{
    if (sample_again)
        cpu->state = CPU_SAMPLING;
    let_go(cpu);
}
