/*
 * Code that comes and goes, the samples that wait for news of it, and the poll of a port that has a
 * timer. None of it is for NMIs.
 */
#ifndef AGENT_CORE_IMAGES_H
#define AGENT_CORE_IMAGES_H

#include "agent/core/state.h"

/* Announces an image, which replaces any that it overlaps. */
void agent_add_image(struct agent *agent, const struct image_record *image);

/*
 * Once this returns, no CPU reads the code again, if it is no longer in the unwinder's space.
 * Samples that are still held will follow its end, so release those that may lie in it first.
 */
void agent_remove_image(struct agent *agent, struct address_range range);

/* Finishes this CPU's postponed walks, while the code that they need is still there. */
void agent_finish_walks(struct agent *agent);

/*
 * On the first CPU, for a port that has a timer. It works on the postponed walks, has the port look
 * for images if samples are held, makes overdue CPUs leave, and serves the link.
 */
void agent_poll(struct agent *agent);

/* On the first CPU, just before it stops: looks for images once more, and samples no more. */
void agent_poll_last(struct agent *agent);

/* On the first CPU: every image that its held samples may lie in has been announced. */
void agent_release_held(struct agent *agent);

#endif
