/*
 * The agent's side of format/control.h. A request is carried out at once, and replied to when the
 * CPUs have answered what it asked of them. Callers hold the agent's lock, and nothing here waits.
 */
#ifndef AGENT_CORE_CONTROL_H
#define AGENT_CORE_CONTROL_H

#include "agent/core/state.h"

void control_carry_out(struct agent *agent, struct span request, struct control_outcome *outcome);

/* Returns the reply's size. */
uint32_t control_make_reply(const struct agent *agent, const struct control_outcome *outcome,
                            struct control_reply *reply);

/* Both are for the link, and only while no CPU owes an answer. */
void control_listen(struct agent *agent);
void control_reply_if_owed(struct agent *agent);

#endif
