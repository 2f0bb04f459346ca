/* The QEMU arguments that put a target on the emulated PMU. */
#ifndef HOST_QEMU_EMULATED_PMU_H
#define HOST_QEMU_EMULATED_PMU_H

#include "host/cli/options.h"

#define EMULATED_PMU_ROM "pmckit-vpmu.rom"

/*
 * Appends -accel, -icount, -cpu, the HPET's settings and the device that holds the emulation.
 * Call it before adding any other PCI device, as option ROMs run in that order. The target boots
 * as it would without: under OVMF, or by -kernel under SeaBIOS.
 *
 * `pmu` is "PROFILE[,SWITCH]...", and `rom` the path of EMULATED_PMU_ROM. Exits with a message if
 * the emulation cannot offer that PMU, that machine ("q35", "pc") or that many CPUs.
 */
void emulated_pmu_arguments(struct word_list *arguments, const char *pmu, const char *rom,
                            const char *machine, uint64_t cpus);

#endif
