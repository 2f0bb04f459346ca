/* The agent's life under UEFI, shared by the launcher and the resident driver. */
#ifndef AGENT_UEFI_PORT_H
#define AGENT_UEFI_PORT_H

#include "agent/uefi/firmware.h"

struct command_line {
    struct session_options session;
    struct setup_options setup;
    struct span rest; /* after the options */
    bool from_qemu;   /* `pmckit run` is waiting */
};

/* From the load options, or else from QEMU, or else from pmckit.cfg. */
bool port_read_command_line(struct command_line *line, struct message *why);

enum port_form {
    PORT_LAUNCHER, /* with no link named and no ivshmem, it writes a file */
    PORT_RESIDENT,
    PORT_SELFTEST, /* nobody reads its records */
};

/* Brings the agent up, with no session. port_close undoes it, even after a failure. */
bool port_open(const struct command_line *line, enum port_form form, struct message *why);

/* Says why on the console and, if it can, in the log. */
void port_report_failure(const struct message *why, EFI_STATUS status);

void port_close(enum exit_reason reason, uint64_t status);

/* selftest.c: prints its report, and returns whether every check passed. */
bool run_selftest(struct command_line *line);

/* shell_command.c */
void shell_command_install(void);
void shell_command_remove(void);

#endif
