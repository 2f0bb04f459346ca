/* Tells the port of the two ways in which the firmware's time ends: a reset, and the OS's start. */
#ifndef AGENT_UEFI_ENDINGS_H
#define AGENT_UEFI_ENDINGS_H

#include "agent/uefi/firmware.h"

/* `may_use_firmware` is false inside ExitBootServices, where nothing may be allocated. */
typedef void ending_handler(enum exit_reason reason, uint64_t status, bool may_use_firmware);

/* With `needs_firmware`, the handler hears of ExitBootServices before that begins. */
bool endings_watch(ending_handler *handler, bool needs_firmware);

/* Takes the hooks out. It allocates and frees nothing. */
void endings_unhook(enum exit_reason reason);

/* After endings_unhook, once memory may be freed. */
void endings_release(void);

#endif
