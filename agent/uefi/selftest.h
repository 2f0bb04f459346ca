/* pmckit.efi --selftest: does the agent work on this machine, and does it leave no trace? */
#ifndef AGENT_UEFI_SELFTEST_H
#define AGENT_UEFI_SELFTEST_H

#include "agent/uefi/command_line.h"

/* Prints its report, and returns whether every check passed. */
bool run_selftest(const struct command_line *line);

#endif
