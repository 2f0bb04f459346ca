/*
 * GRUB loads its modules itself, and lists them in grub_dl_head. Its PE file has no symbols, so the
 * list is found by its shape: a word of GRUB's data that points to a well-formed module.
 */
#ifndef AGENT_UEFI_GRUB_H
#define AGENT_UEFI_GRUB_H

#include "agent/core/state.h"
#include "format/pe.h"

/* Each image is offered. If it is GRUB, later scans follow its modules. */
void grub_consider(const struct pe_image *image);
void grub_forget(struct agent *agent, uint64_t base);
void grub_scan(struct agent *agent);

/* For the unwinder's `is_root_call`. */
bool grub_is_entry_call(struct space_view *view, uint64_t return_address);

#endif
