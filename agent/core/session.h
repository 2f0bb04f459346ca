/*
 * The session's states. Callers hold the agent's lock. Nothing here waits, so all of it may run in
 * an NMI; each change is only posted to the CPUs.
 *
 *     OVER -> PAUSED <-> RUNNING        and from either, STOPPING -> OVER
 */
#ifndef AGENT_CORE_SESSION_H
#define AGENT_CORE_SESSION_H

#include "agent/core/state.h"

static inline bool session_is_open(const struct agent *agent)
{
    return agent->session.state == SESSION_PAUSED || agent->session.state == SESSION_RUNNING;
}

/*
 * Begins a session with `asked_options`, paused, so that the caller can let the first records
 * leave. If it refuses, the last session's counts are as they were.
 */
bool session_start(struct agent *agent, struct message *why);
bool session_can_start(struct agent *agent, struct message *why);

/* A paused session neither samples nor counts. */
void session_pause(struct agent *agent, bool paused);
void session_stop(struct agent *agent, enum exit_reason reason, uint64_t status);

/* Gives a CPU that has just been attached its part in the session, if there is one. */
void session_admit(struct cpu *cpu);

/* Stops the session when its time is up, and asks for the counts at each interval. */
void session_keep_time(struct agent *agent, uint64_t now);

/* Does what was waiting for the CPUs' answers, now that they have come. */
void session_advance(struct agent *agent);

/* Ends the log with a message. If there is no session, it makes a log for that. */
void session_fail(struct agent *agent, const struct message *why, uint64_t status);

#endif
