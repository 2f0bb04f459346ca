/* What both ports can find out about the machine without the firmware's help. */
#ifndef AGENT_PLATFORM_H
#define AGENT_PLATFORM_H

#include "agent/agent.h"

#define USUAL_HPET_ADDRESS 0xFED00000u

/* A file that QEMU offers through fw_cfg. Returns its size, or 0, and selects it for reading. */
uint32_t fw_cfg_open(const char *name);
void fw_cfg_read(void *destination, uint32_t size);

/* The options from `pmckit run`, or an empty span. */
struct span fw_cfg_options(char *text, uint32_t size);

/* QEMU's ivshmem device on PCI bus 0. Returns its memory's physical address, or 0. */
uint64_t find_ivshmem(uint64_t *size);

/* 0 if there is no clock to measure it against. */
uint64_t measure_tsc(uint64_t hpet_address, uintptr_t mmio_offset);

/*
 * Fills in `setup` for the shared buffer or the serial link, as the options say. `serial` may come
 * with the console's address. With LINK_AUTO and no ivshmem it sets neither.
 */
bool choose_link(const struct setup_options *options, struct agent_setup *setup,
                 struct serial_settings *serial, struct message *why);

#endif
