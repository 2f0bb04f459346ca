/*
 * The shim lives in a memory module of its own, which no firmware reports to the guest. The host
 * loads it there and fills in its settings; an option ROM enters it.
 */
#ifndef VPMU_SHIM_LAYOUT_H
#define VPMU_SHIM_LAYOUT_H

#define SHIM_ADDRESS       0x100000000
#define SHIM_MEMORY_BYTES  0x400000
#define SHIM_MAX_GUEST_MIB 2048 /* more would put guest memory at SHIM_ADDRESS */
#define SHIM_MAX_CPUS      8
#define SHIM_ICOUNT_SHIFT  5 /* an instruction is then longer than an HPET tick: no skid */

#define SHIM_LONG_ENTRY      0x00 /* void entry(void *low_pages), in the System V convention */
#define SHIM_REAL_ENTRY      0x10 /* for the trampoline */
#define SHIM_SETTINGS_OFFSET 0x20
#define SHIM_LOW_PAGES       6 /* below 1 MiB, borrowed during the entry */

#ifndef __ASSEMBLER__
#include <stdint.h>

struct shim_settings {
    uint32_t cpu_count;
    char pmu[220]; /* for vpmu_config_parse */
};
#endif

#endif
