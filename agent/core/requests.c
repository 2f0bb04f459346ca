#include "agent/core/requests.h"

#include "agent/core/cpu.h"

enum {
    PATIENCE_MS = 1000
};

/* The CPU may answer in an NMI of its source, and must still know this one for ours. */
static void nudge(struct cpu *cpu)
{
    const struct agent *agent = cpu->agent;

    cpu->nudged_until = UINT64_MAX;
    agent->setup.machine->send_nmi(agent, cpu->hardware_id);
    cpu->nudged_until = agent_now(agent) + agent_ticks(agent, LATE_NMI_MS);
}

static bool may_have_been_reset(const struct cpu *cpu)
{
    const uint64_t now = agent_now(cpu->agent), grace = agent_ticks(cpu->agent, LEAVING_GRACE_MS);

    return now > grace && cpu_is_overdue(cpu, now - grace);
}

void requests_post(struct cpu *cpu, const struct cpu *self, struct address_range stale)
{
    struct agent *agent = cpu->agent;
    const uint32_t last = cpu->request;
    const bool runs = agent->session.state == SESSION_RUNNING && cpu->role == ROLE_ENLISTED;

    /* Until it has answered, its range only grows, so that it cannot read a part of the old one. */
    const bool replaces = cpu->answer == last;

    if (replaces || stale.start < cpu->stale_start)
        cpu->stale_start = stale.start;
    if (replaces || stale.end > cpu->stale_end)
        cpu->stale_end = stale.end;
    cpu->request = (last & ~(uint32_t)REQUEST_RUN) + REQUEST_STEP + runs;
    cpu->plain_until = 0;
    agent->asking = true;

    /* A CPU that answers the last request after this look goes on to see the new one. */
    if (cpu->answer == last) {
        cpu->asked_tsc = agent_now(agent);
        if (cpu != self && cpu_is_attached(cpu) && !may_have_been_reset(cpu))
            nudge(cpu);
    }
}

void requests_post_to_all(struct agent *agent, struct address_range stale)
{
    struct cpu *self = cpu_current(agent);

    agent->asking = true; /* even with no CPU to ask, as the session waits for this to end */

    /* This CPU stops first and starts last, so that it does not measure its own waiting. */
    if (self) {
        requests_post(self, self, stale);
        if (!(self->request & REQUEST_RUN))
            cpu_answer(self);
    }
    each_cpu (cpu, agent) {
        if (cpu != self && cpu->state != CPU_NEW)
            requests_post(cpu, self, stale);
    }
}

bool requests_are_answered(const struct agent *agent, const struct cpu *self)
{
    each_cpu (cpu, agent) {
        if (cpu != self && cpu_has_request(cpu) &&
            agent_now(agent) - cpu->asked_tsc < agent_ticks(agent, PATIENCE_MS))
            return false;
    }
    return true;
}
