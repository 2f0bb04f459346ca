/* Work that ordinary code does for the sampler, as it is too long or too slow for an NMI. */
#ifndef AGENT_CORE_UPKEEP_H
#define AGENT_CORE_UPKEEP_H

#include "agent/core/state.h"

/* Finishes this CPU's postponed walks, while the code that they need is still there. */
void agent_finish_walks(struct agent *agent);

/*
 * On the first CPU, for a port that has a timer. It finishes the postponed walks, has the port look
 * for images if samples are held, makes overdue CPUs leave, and serves the link.
 */
void agent_poll(struct agent *agent);

/* On the first CPU, just before it stops: looks for images once more, and samples no more. */
void agent_poll_last(struct agent *agent);

/* On the first CPU: every image that its held samples may lie in has been announced. */
void agent_release_held(struct agent *agent);

#endif
