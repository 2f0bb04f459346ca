/* `pmckit list`, `start` and `stop` in the UEFI Shell, through the requests that a host sends. */
#ifndef AGENT_UEFI_SHELL_COMMAND_H
#define AGENT_UEFI_SHELL_COMMAND_H

#include "agent/core/state.h"

void shell_command_install(struct agent *resident);
void shell_command_remove(void);

#endif
