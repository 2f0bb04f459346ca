/* The agent's life under UEFI, shared by the launcher and the resident driver. */
#ifndef AGENT_UEFI_PORT_H
#define AGENT_UEFI_PORT_H

#include "agent/core/state.h"
#include "agent/uefi/command_line.h"
#include "agent/uefi/firmware.h"

enum port_form {
    PORT_LAUNCHER, /* with no link named and no ivshmem, it writes a file */
    PORT_RESIDENT,
    PORT_SELFTEST, /* nobody reads its records */
};

/* Returns the agent, with no session, or NULL. port_close undoes it, even after a failure. */
struct agent *port_open(const struct command_line *line, enum port_form form, struct message *why);

/* agent_start(), once any earlier log file is out of the way. */
bool port_start(const struct session_options *options, struct message *why);

/* Whether the records go anywhere. */
bool port_has_reader(void);

/* If they go to a file, writes all that there are. */
void port_write_file(void);

/* Says why on the console and, if it can, in the log. */
void port_report_failure(const struct message *why, EFI_STATUS status);

void port_close(enum exit_reason reason, uint64_t status);

#endif
