#include "agent/core/upkeep.h"

#include "agent/core/cpu.h"
#include "agent/core/requests.h"
#include "agent/core/service.h"

enum {
    RECORDS_PER_POLL = 256,
    RECORDS_PER_SAMPLED_POLL = 4,
};

enum errand {
    FINISH_WALKS,
    FINISH_WALKS_AND_SAMPLING,
    RELEASE,
};

/* The time goes to the agent's own account, as no sample is taken in it. */
static void use_log(struct agent *agent, enum errand errand)
{
    const uint64_t flags = agent_lock(agent), start = agent_now(agent);
    struct cpu *cpu = cpu_current(agent);
    const bool was_sampling = cpu && cpu->state == CPU_SAMPLING;

    if (cpu && cpu_borrow_log(cpu)) {
        if (errand == RELEASE)
            samples_release(&cpu->log);
        else
            samples_catch_up(&cpu->log, SAMPLES_LAST_WORK);
        cpu->load.busy += agent_now(agent) - start;
        cpu_return_log(cpu, was_sampling && errand != FINISH_WALKS_AND_SAMPLING);
    }
    agent_unlock(agent, flags);
}

void agent_finish_walks(struct agent *agent)
{
    use_log(agent, FINISH_WALKS);
}

static void send_off_overdue_cpus(struct agent *agent)
{
    each_cpu (cpu, agent) {
        if (cpu_is_attached(cpu) && cpu_is_overdue(cpu, agent_now(agent))) {
            const uint64_t flags = agent_lock(agent);

            requests_post(cpu, cpu_current(agent), NOTHING_STALE);
            agent_unlock(agent, flags);
        }
    }
}

void agent_poll(struct agent *agent)
{
    struct cpu *cpu = agent->cpus[0];

    send_off_overdue_cpus(agent);
    if (samples_are_behind(&cpu->log))
        agent_finish_walks(agent);
    if (samples_are_held(&cpu->log))
        agent->setup.port->find_images(agent);

    /* A session that only counts has no NMIs to do this. */
    const uint64_t now = agent_now(agent);

    if (now >= cpu->guard_tsc) {
        const uint64_t flags = agent_lock(agent);

        cpu_guard_source(cpu, now);
        agent_unlock(agent, flags);
    }

    /* Work done here is sampled as if it were the target's, so NMIs are left most of it. */
    agent_serve(agent, cpu->state == CPU_SAMPLING ? RECORDS_PER_SAMPLED_POLL : RECORDS_PER_POLL);
}

void agent_poll_last(struct agent *agent)
{
    if (samples_are_held(&agent->cpus[0]->log)) {
        use_log(agent, FINISH_WALKS_AND_SAMPLING);
        agent->setup.port->find_images(agent);
    }
}

void agent_release_held(struct agent *agent)
{
    if (samples_are_held(&agent->cpus[0]->log))
        use_log(agent, RELEASE);
}
