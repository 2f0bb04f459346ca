#ifndef AGENT_UEFI_COMMAND_LINE_H
#define AGENT_UEFI_COMMAND_LINE_H

#include "agent/core/options.h"

struct command_line {
    struct session_options session;
    struct setup_options setup;
    struct span rest; /* after the options */
    bool from_qemu;   /* `pmckit run` is waiting */
};

/* From the load options, or else from QEMU, or else from pmckit.cfg. */
bool command_line_read(struct command_line *line, struct message *why);

#endif
