/* Code that comes and goes. None of this is for NMIs. */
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

#endif
