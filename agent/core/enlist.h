/* Gives a CPU its part in a session, while it is at rest. Callers hold the agent's lock. */
#ifndef AGENT_CORE_ENLIST_H
#define AGENT_CORE_ENLIST_H

#include "agent/core/state.h"

/* Chooses the event, the source and the rates that were not named, by what this CPU has. */
void enlist_fill_defaults(const struct cpu *cpu, struct session_options *options);

/* Whether the CPU can measure that. It may spoil what the source holds, but not the counts. */
bool enlist_try(struct cpu *cpu, const struct session_options *options, struct message *why);

/* Takes away its part in the last session. */
void enlist_reset(struct cpu *cpu);

/* Sets it up for the open session, or says in the log why it is left out. Once is enough. */
void enlist(struct cpu *cpu);

/* At the session's end. */
void enlist_discharge(struct cpu *cpu);

#endif
