/* Follows what the firmware and the boot loaders map. */
#ifndef AGENT_UEFI_IMAGES_H
#define AGENT_UEFI_IMAGES_H

#include "agent/uefi/firmware.h"
#include "format/pe.h"

/* Announces the images that are loaded, and from then on each new one before it runs. */
bool images_watch(struct message *why);
void images_unwatch(void);

/* Looks for changes that have no event: unloads, and loaders that map code themselves. */
void images_rescan(void);

/* Whether all of it is mapped RAM. */
bool is_readable(uint64_t address, uint64_t size);

/* grub.c: each image is offered. If it is GRUB, later scans follow its modules. */
void grub_consider(const struct pe_image *image);
void grub_forget(uint64_t base);
void grub_scan(void);
bool grub_is_entry_call(struct space_view *view, uint64_t return_address);

#endif
