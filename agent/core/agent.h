/*
 * What a port calls, after agent_init(). Each of these takes the agent's lock and may wait, so none
 * may run in an NMI. One that takes a CPU runs on that CPU.
 */
#ifndef AGENT_CORE_AGENT_H
#define AGENT_CORE_AGENT_H

#include "agent/core/state.h"

/* Takes this CPU's NMIs, and joins a running session. */
bool agent_attach(struct cpu *cpu, struct message *why);

/* Puts back all that the agent changed on this CPU. */
void agent_detach(struct cpu *cpu);

/* Whether agent_start() would succeed now. */
bool agent_can_start(struct agent *agent, const struct session_options *options,
                     struct message *why);

/* Starts a session once its first records have left. */
bool agent_start(struct agent *agent, const struct session_options *options, struct message *why);
void agent_pause(struct agent *agent, bool paused);

/* Closes the log, and waits for the link to send it. */
void agent_stop(struct agent *agent, enum exit_reason reason, uint64_t status);

/* Ends the log with a message. If there is no session, it makes a log for that. */
void agent_fail(struct agent *agent, const struct message *why, uint64_t status);

/* Stops, detaches every CPU and closes the link. No NMI uses the agent's memory afterwards. */
void agent_shut_down(struct agent *agent, enum exit_reason reason, uint64_t status);

/* A request of format/control.h, from the target itself. */
void agent_ask(struct agent *agent, struct span request, struct control_reply *reply);

/* This CPU's counts since the start. Returns how many. It does not wait for the lock. */
uint32_t agent_read(struct agent *agent, uint64_t counts[MAX_EVENTS]);

/* Just before this CPU switches to `next`. NULL is no thread. */
void agent_switch_thread(struct cpu *cpu, struct thread *next);

/* Lets a link whose transport waits do its writing. With `all`, of everything so far. */
void agent_store(struct agent *agent, bool all);

#endif
