#include "agent/core/agent.h"

#include "agent/core/control.h"
#include "agent/core/cpu.h"
#include "agent/core/service.h"
#include "agent/core/session.h"
#include "agent/core/threads.h"

enum {
    BRIEF_LINGERS_PER_SECOND = 10000
};

bool agent_attach(struct cpu *cpu, struct message *why)
{
    struct agent *agent = cpu->agent;
    const uint64_t flags = agent_lock(agent);
    const bool attached = agent->session.state == SESSION_SHUT
                              ? message_add(why, "the agent has shut down")
                              : cpu_attach(cpu, why);

    if (attached)
        session_admit(cpu);
    agent_unlock(agent, flags);
    return attached;
}

/* An NMI that is still on its way must find our handler, since no other would know its cause. */
static void linger(const struct agent *agent, bool is_expected)
{
    const uint64_t start = agent_now(agent);
    const uint64_t ticks =
        is_expected ? agent_ticks(agent, LATE_NMI_MS) : agent->tsc_hz / BRIEF_LINGERS_PER_SECOND;

    while (agent_now(agent) - start < ticks)
        agent->setup.machine->delay();
}

void agent_detach(struct cpu *cpu)
{
    struct agent *agent = cpu->agent;
    uint64_t flags = agent_lock(agent);

    cpu_leave(cpu);
    agent_unlock(agent, flags);
    linger(agent, cpu->must_linger);
    flags = agent_lock(agent);
    cpu->must_linger = false;
    agent->setup.port->return_nmis(cpu, true);
    agent_unlock(agent, flags);
}

bool agent_can_start(struct agent *agent, const struct session_options *options,
                     struct message *why)
{
    const uint64_t flags = agent_lock(agent);

    agent->asked_options = *options;

    const bool can = session_can_start(agent, why);

    agent_unlock(agent, flags);
    return can;
}

bool agent_start(struct agent *agent, const struct session_options *options, struct message *why)
{
    const uint64_t flags = agent_lock(agent);

    agent->asked_options = *options;

    const bool started = session_start(agent, why);

    if (started) {
        agent_flush(agent);
        session_pause(agent, false);
    }
    agent_unlock(agent, flags);
    return started;
}

void agent_pause(struct agent *agent, bool paused)
{
    const uint64_t flags = agent_lock(agent);

    session_pause(agent, paused);
    agent_unlock(agent, flags);
}

static void stop(struct agent *agent, enum exit_reason reason, uint64_t status)
{
    session_stop(agent, reason, status);
    agent_settle(agent);
    agent_flush(agent);
}

void agent_stop(struct agent *agent, enum exit_reason reason, uint64_t status)
{
    const uint64_t flags = agent_lock(agent);

    stop(agent, reason, status);
    agent_unlock(agent, flags);
}

void agent_fail(struct agent *agent, const struct message *why, uint64_t status)
{
    const uint64_t flags = agent_lock(agent);

    session_fail(agent, why, status);
    agent_unlock(agent, flags);
}

static void detach_all(struct agent *agent)
{
    struct cpu *self = cpu_current(agent);
    bool is_expected = false;

    each_cpu (cpu, agent) {
        is_expected |= cpu_is_at_rest(cpu) && cpu->must_linger;
        if (cpu_is_attached(cpu))
            cpu->state = CPU_DETACHED;
    }
    linger(agent, is_expected);
    each_cpu (cpu, agent)
        agent->setup.port->return_nmis(cpu, cpu == self);

    /* Its registers had to stay as they were while others still used the same gate. */
    if (self)
        agent->setup.port->return_nmis(self, true);
}

void agent_shut_down(struct agent *agent, enum exit_reason reason, uint64_t status)
{
    const struct link_ops *link = agent->setup.link.ops;
    const uint64_t flags = agent_lock(agent);

    stop(agent, reason, status);
    agent->session.state = SESSION_SHUT;
    detach_all(agent);
    if (link->close)
        link->close(agent->link);
    agent_unlock(agent, flags);
}

void agent_ask(struct agent *agent, struct span request, struct control_reply *reply)
{
    const uint64_t flags = agent_lock(agent);
    struct control_outcome outcome;

    control_carry_out(agent, request, &outcome);
    agent_settle(agent);
    control_make_reply(agent, &outcome, reply);
    agent_unlock(agent, flags);
}

uint32_t agent_read(struct agent *agent, uint64_t counts[MAX_EVENTS])
{
    const uint64_t flags = agent->setup.machine->mask_interrupts();
    struct cpu *cpu = cpu_current(agent);
    const uint32_t count = cpu ? cpu_claim_and_read(cpu, counts) : 0;

    agent->setup.machine->restore_interrupts(flags);

    /* It may have given the last answer that a stop was waiting for. */
    if (agent->answered)
        agent_serve(agent, 0);
    return count;
}

void agent_switch_thread(struct cpu *cpu, struct thread *next)
{
    struct agent *agent = cpu->agent;

    if (!agent->counts_threads) {
        thread_enter(cpu, next);
        return;
    }

    /* The lock keeps a stop on another CPU from charging the same events. */
    const uint64_t flags = agent_lock(agent);

    thread_charge(cpu);
    thread_enter(cpu, next);
    agent_unlock(agent, flags);
}

void agent_store(struct agent *agent, bool all)
{
    const struct link_ops *link = agent->setup.link.ops;

    if (!link->store || atomic_exchange(&agent->storing, true))
        return;
    for (bool more = true; more;) {
        const uint64_t flags = agent_lock(agent);

        journal_pump(&agent->journal);
        agent_unlock(agent, flags);
        more = link->store(agent->link, all);
    }
    agent->storing = false;
}
