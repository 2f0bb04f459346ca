#include "agent/core/session.h"

#include "agent/core/cpu.h"
#include "agent/core/enlist.h"
#include "agent/core/requests.h"
#include "agent/core/threads.h"

static uint64_t end_tsc(const struct agent *agent)
{
    const uint32_t duration = agent->session.options.duration_ms;

    return duration ? agent->session.start_tsc + agent_ticks(agent, duration) : UINT64_MAX;
}

static void schedule(struct agent *agent, uint64_t now)
{
    struct session *session = &agent->session;
    const uint64_t interval = agent_ticks(agent, session->options.interval_ms),
                   end = end_tsc(agent);

    session->interval_tsc =
        interval ? now + interval - (now - session->start_tsc) % interval : UINT64_MAX;
    agent->due_tsc = session->interval_tsc < end ? session->interval_tsc : end;
}

static void begin(struct agent *agent)
{
    struct session *session = &agent->session;

    session->options = agent->asked_options;
    session->state = SESSION_PAUSED;
    session->start_tsc = agent_now(agent);
    session->owes_counts = false;
    schedule(agent, session->start_tsc);
    each_cpu (cpu, agent)
        enlist_reset(cpu);
}

bool session_can_start(struct agent *agent, struct message *why)
{
    struct cpu *first = agent->cpus[0];

    if (agent->session.state != SESSION_OVER)
        return message_add(why, agent->session.state == SESSION_SHUT
                                    ? "the agent has shut down"
                                    : "counters are running already; stop them first");
    if (first->state == CPU_NEW)
        return message_add(why, "the first CPU is not attached");
    enlist_fill_defaults(first, &agent->asked_options);
    return enlist_try(first, &agent->asked_options, why);
}

bool session_start(struct agent *agent, struct message *why)
{
    struct cpu *first = agent->cpus[0];

    if (!session_can_start(agent, why))
        return false;
    begin(agent);
    enlist(first);
    for (uint32_t i = 0; i < first->event_count; i++)
        agent->session.periods[i] = first->paces[i].period;
    journal_open(&agent->journal, false);
    each_cpu (cpu, agent) {
        if (cpu_is_attached(cpu))
            enlist(cpu);
    }
    threads_begin(agent);
    return true;
}

static void enter(struct agent *agent, enum session_state state)
{
    if (!session_is_open(agent) || agent->session.state == state)
        return;
    agent->session.state = state;
    requests_post_to_all(agent, NOTHING_STALE);
}

void session_pause(struct agent *agent, bool paused)
{
    enter(agent, paused ? SESSION_PAUSED : SESSION_RUNNING);
}

void session_stop(struct agent *agent, enum exit_reason reason, uint64_t status)
{
    if (session_is_open(agent))
        agent->session.exit = (struct extension_exit){reason, status, 0};
    agent->due_tsc = UINT64_MAX;
    enter(agent, SESSION_STOPPING);
}

void session_admit(struct cpu *cpu)
{
    if (session_is_open(cpu->agent)) {
        enlist(cpu);
        requests_post(cpu, cpu, NOTHING_STALE);
    }
}

void session_keep_time(struct agent *agent, uint64_t now)
{
    if (!session_is_open(agent) || now < agent->due_tsc)
        return;
    if (now >= end_tsc(agent)) {
        session_stop(agent, EXIT_DURATION, 0);
        return;
    }
    schedule(agent, now);
    agent->session.owes_counts = true;
    requests_post_to_all(agent, NOTHING_STALE);
}

static void write_counts(struct agent *agent, uint64_t now)
{
    each_cpu (cpu, agent) {
        for (uint32_t i = 0; i < agent->session.options.event_count; i++) {
            const struct extension_counts counts = {event_pmcid(i), (uint16_t)cpu->index, false,
                                                    cpu->counts[i]};

            journal_add(&agent->journal, EXTENSION_COUNTS, &counts, sizeof counts, now);
        }
    }
}

static void close_log(struct agent *agent, uint64_t now)
{
    each_cpu (cpu, agent)
        enlist_discharge(cpu);
    threads_end(agent);
    agent->session.end_tsc = now;
    agent->session.state = SESSION_OVER;
    journal_close(&agent->journal);
}

void session_advance(struct agent *agent)
{
    const uint64_t now = agent_now(agent);

    if (agent->session.state == SESSION_STOPPING)
        close_log(agent, now);
    else if (agent->session.owes_counts)
        write_counts(agent, now);
    agent->session.owes_counts = false;
}

void session_fail(struct agent *agent, const struct message *why, uint64_t status)
{
    if (agent->session.state == SESSION_OVER) {
        __builtin_memset(&agent->asked_options, 0, sizeof agent->asked_options);
        begin(agent);
        journal_open(&agent->journal, false);
    }
    journal_add_message(&agent->journal, MESSAGE_ERROR, why->text, agent_now(agent));
    session_stop(agent, EXIT_AGENT_ERROR, status);
}
