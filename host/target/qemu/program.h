/* The files that a guest boots from, as descriptors for QEMU to inherit. */
#ifndef HOST_TARGET_QEMU_PROGRAM_H
#define HOST_TARGET_QEMU_PROGRAM_H

#include <stddef.h>

#include "host/util/error.h"
#include "host/util/file_ledger.h"

enum program_kind {
    PROGRAM_NONE,
    PROGRAM_UEFI,
    PROGRAM_KERNEL,
};

/* By its first bytes. Devices and pipes are not read. */
enum program_kind program_kind(const char *path);

/* All of these return a descriptor, or -1. */

/* A file in memory of `size` bytes, which starts with `bytes` if they are given. */
int memory_file(const void *bytes, size_t size, struct error *error);

int open_uefi_program(const char *path, struct error *error);

/* A PVH kernel as it is; a 64-bit multiboot one as the 32-bit ELF file that QEMU insists on. */
int open_kernel(const char *path, struct error *error);

/* OVMF, from `path` or from where distributions keep it, padded so that it boots quickly. */
int open_firmware(const char *path, struct file_ledger *files, struct error *error);

#endif
