/*
 * The agent's lock, and the work that falls to whoever holds it: the session's clock, the control
 * channel, the link, and whatever was waiting for the CPUs' answers.
 *
 * Ordinary code waits for the lock, and for the answers. An NMI does neither. If it finds the lock
 * taken after it has answered, the holder sees `answered` as it lets go, and does the work instead.
 */
#ifndef AGENT_CORE_SERVICE_H
#define AGENT_CORE_SERVICE_H

#include "agent/core/state.h"

/* Never in an NMI. Interrupts are masked in between, and both wait for the CPUs' answers. */
uint64_t agent_lock(struct agent *agent);
void agent_unlock(struct agent *agent, uint64_t flags);

/* With the lock, and never in an NMI: waits for the CPUs' answers, and acts on them. */
void agent_settle(struct agent *agent);

/* With the lock, and never in an NMI: waits for the link to send all that has been written. */
void agent_flush(struct agent *agent);

/* Does the work if the lock is free, and gives the link so many records. Safe anywhere. */
void agent_serve(struct agent *agent, uint32_t most_records);

#endif
