/* Files, named as in the Shell if one is running, and otherwise from the agent's own folder. */
#ifndef AGENT_UEFI_FILES_H
#define AGENT_UEFI_FILES_H

#include "agent/uefi/firmware.h"

/* The caller frees the result, which is NULL if there is no such place. */
EFI_DEVICE_PATH *path_on_device(EFI_HANDLE device, struct span name);
EFI_DEVICE_PATH *path_of_file(struct span name);

EFI_FILE *file_open(struct span name, uint64_t mode);

enum {
    OPTIONS_FILE_BYTES = 4096
};

/* Reads pmckit.cfg, in UTF-8 or UTF-16, without its comments. With none, the text is empty. */
bool read_options_file(char *text, uint32_t size, struct message *why);

#endif
