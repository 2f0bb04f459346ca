/*
 * How the lock's holder gets the CPUs to do something, without waiting for them.
 *
 * It posts a request to each CPU, and sends an NMI to those that had none. A request does not say
 * what to do but how things should be: whether the source runs, and which code is gone. So a later
 * one can replace an earlier, and only the latest needs an answer. Each answer also brings the
 * CPU's counts up to date. Whatever must wait for the answers is done by whoever holds the lock
 * when the last has come: see service.h.
 *
 * A CPU that has not answered within a second was reset, or is stuck in an NMI. Nothing waits for
 * it any more, and it has no part in new sessions, until it does answer.
 */
#ifndef AGENT_CORE_REQUESTS_H
#define AGENT_CORE_REQUESTS_H

#include "agent/core/state.h"

/* Asks the CPU to do as the session's state says, and to forget any code in `stale`. */
void requests_post(struct cpu *cpu, const struct cpu *self, struct address_range stale);
void requests_post_to_all(struct agent *agent, struct address_range stale);

/* Whether every CPU but `self` has answered, or has been given up. */
bool requests_are_answered(const struct agent *agent, const struct cpu *self);

#define NOTHING_STALE ((struct address_range){UINT64_MAX, 0})

#endif
