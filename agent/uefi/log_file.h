/*
 * A file on one of the firmware's disks, as a transport. An earlier log of that name is left as it
 * is until there is a session to write, and is then kept as NAME.old.
 */
#ifndef AGENT_UEFI_LOG_FILE_H
#define AGENT_UEFI_LOG_FILE_H

#include "agent/uefi/firmware.h"
#include "drivers/transport.h"

struct log_file {
    EFI_FILE *file; /* NULL if it is not open */
    bool is_earlier_log;
    EFI_STATUS failure;
    struct message name;
};

/* `log` is all zeros. */
bool log_file_open(struct log_file *log, struct span name, struct transport *transport,
                   struct message *why);

/* Moves an earlier log aside, as the first write would. */
bool log_file_make_way(struct log_file *log, struct message *why);

/* False if any write failed. */
bool log_file_close(struct log_file *log, struct message *why);

#endif
