#include "agent/core/service.h"

#include "agent/core/control.h"
#include "agent/core/cpu.h"
#include "agent/core/requests.h"
#include "agent/core/session.h"

enum {
    STALL_MS = 500,
    LONGEST_FLUSH_MS = 30000,
};

static bool try_lock(struct agent *agent)
{
    return !atomic_exchange(&agent->locked, true);
}

static void act_on_answers(struct agent *agent, bool may_wait)
{
    if (agent->answered)
        agent->answered = false;
    if (agent->asking) {
        struct cpu *self = cpu_current(agent);

        while (may_wait && !requests_are_answered(agent, self))
            agent->setup.machine->yield();
        if (self)
            cpu_answer(self);
        if (!requests_are_answered(agent, NULL))
            return;
        agent->asking = false;
        session_advance(agent);
    }
    control_reply_if_owed(agent);
}

static void release(struct agent *agent)
{
    for (;;) {
        if (journal_has_backlog(&agent->journal)) {
            each_cpu (cpu, agent)
                cpu->plain_until = 0;
        }
        agent->locked = false;
        if (!agent->answered || !try_lock(agent))
            return;
        act_on_answers(agent, false);
    }
}

void agent_settle(struct agent *agent)
{
    act_on_answers(agent, true);
}

uint64_t agent_lock(struct agent *agent)
{
    const uint64_t flags = agent->setup.machine->mask_interrupts();

    while (!try_lock(agent))
        agent->setup.machine->yield();
    if (agent->asking)
        agent_settle(agent);
    return flags;
}

void agent_unlock(struct agent *agent, uint64_t flags)
{
    if (agent->asking)
        agent_settle(agent);
    release(agent);
    agent->setup.machine->restore_interrupts(flags);
}

/* A host that shares the buffer has no link to flush, but gets the same time to make room. */
void agent_flush(struct agent *agent)
{
    const struct link_ops *link = agent->setup.link.ops;
    const uint64_t start = agent_now(agent);

    for (uint64_t now = start, moved = start; now - moved < agent_ticks(agent, STALL_MS) &&
                                              now - start < agent_ticks(agent, LONGEST_FLUSH_MS);
         now = agent_now(agent)) {
        const enum link_progress progress =
            link->flush ? link->flush(agent->link, now) : LINK_EMPTY;

        if (journal_has_backlog(&agent->journal))
            journal_pump(&agent->journal);
        else if (progress == LINK_EMPTY)
            return;
        if (progress == LINK_MOVED)
            moved = now;
        else
            agent->setup.machine->delay();
    }
}

static void serve(struct agent *agent, uint32_t most_records)
{
    const struct link_ops *link = agent->setup.link.ops;
    const uint64_t now = agent_now(agent);

    session_keep_time(agent, now);
    act_on_answers(agent, false);
    if (!agent->asking) {
        control_listen(agent);
        if (agent->owes_reply)
            act_on_answers(agent, false);
    }
    if (journal_has_backlog(&agent->journal))
        journal_pump(&agent->journal);
    if (link->send)
        link->send(agent->link, most_records, now);
}

void agent_serve(struct agent *agent, uint32_t most_records)
{
    const uint64_t flags = agent->setup.machine->mask_interrupts();

    if (try_lock(agent)) {
        if (agent->session.state != SESSION_SHUT)
            serve(agent, most_records);
        release(agent);
    }
    agent->setup.machine->restore_interrupts(flags);
}
