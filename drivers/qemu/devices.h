/* The devices through which `pmckit run` reaches the agent. On a board, none is looked for. */
#ifndef DRIVERS_QEMU_DEVICES_H
#define DRIVERS_QEMU_DEVICES_H

#include "format/scan.h"

/* A file that QEMU offers through fw_cfg. Returns its size, or 0, and selects it for reading. */
uint32_t fw_cfg_open(const char *name);
void fw_cfg_read(void *destination, uint32_t size);

/* The options from `pmckit run`, or an empty span. */
struct span fw_cfg_options(char *text, uint32_t size);

/* QEMU's ivshmem device on PCI bus 0. Returns its memory's physical address, or 0. */
uint64_t find_ivshmem(uint64_t *size);

#endif
