/* A file on one of the firmware's disks, as a transport. An existing one is kept as NAME.old. */
#ifndef AGENT_UEFI_LOG_FILE_H
#define AGENT_UEFI_LOG_FILE_H

#include "agent/uefi/firmware.h"
#include "drivers/transport.h"

struct log_file {
    EFI_FILE *file; /* NULL if it is not open */
    EFI_STATUS failure;
    struct message name;
};

/* `log` is all zeros. */
bool log_file_open(struct log_file *log, struct span name, struct transport *transport,
                   struct message *why);

/* False if any write failed. */
bool log_file_close(struct log_file *log, struct message *why);

#endif
