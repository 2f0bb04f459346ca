/*
 * Functions in the firmware's tables that the agent stands in front of.
 *
 * Someone may hook the same function after us, and keep what it found in the table. So the table
 * gets the address of a small jump in memory of its own. If we cannot take that out again, the jump
 * stays for good, and leads straight to the function that we found.
 */
#ifndef AGENT_UEFI_HOOKS_H
#define AGENT_UEFI_HOOKS_H

#include "agent/uefi/firmware.h"

struct hook {
    void **slot;             /* in the table */
    EFI_TABLE_HEADER *table; /* that has a checksum to keep right, or NULL */
    void *found;
    struct hook_jump *jump; /* NULL if it is not ours to free */
};

/* `slot` points to a pointer to a function. False if there is no memory. */
bool hook_install(struct hook *hook, void *slot, EFI_TABLE_HEADER *table, void *function);

/* Our function is not called again. It allocates and frees nothing. */
void hook_remove(struct hook *hook);

/* Puts back the function that we found, even over a later hook. */
void hook_tear_out(struct hook *hook);

/* After either, once memory may be freed. */
void hook_release(struct hook *hook);

#endif
