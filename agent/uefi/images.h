/* Follows what the firmware and the boot loaders map. */
#ifndef AGENT_UEFI_IMAGES_H
#define AGENT_UEFI_IMAGES_H

#include "agent/core/state.h"

/* Announces the images that are loaded, and from then on each new one before it runs. */
bool images_watch(struct agent *agent, struct message *why);
void images_unwatch(void);

/* Looks for changes that have no event: unloads, and loaders that map code themselves. */
void images_rescan(struct agent *agent);

#endif
