/* Shares the agent's memory out among the catalog, the link, the CPUs and the buffer. */
#ifndef AGENT_CORE_LAYOUT_H
#define AGENT_CORE_LAYOUT_H

#include "agent/core/state.h"

/* Fills in `agent` and opens the link. No CPU is attached yet. */
bool agent_init(struct agent *agent, const struct agent_setup *setup, struct message *why);

#endif
