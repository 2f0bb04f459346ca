#ifndef DRIVERS_PLATFORM_H
#define DRIVERS_PLATFORM_H

#include "arch/x86_64/apic.h"

/* What a source needs to know about the CPU that it runs on. It outlives the source's state. */
struct source_platform {
    struct apic apic;
    uint32_t cpu;          /* 0 for the first CPU */
    uint64_t tsc_hz;       /* measured, or else a guess on the high side: for time limits */
    uintptr_t mmio_offset; /* a device's address here, less its physical address */
    uint64_t hpet_address; /* physical; 0 if there is none */
};

#endif
