/* This CPU's local APIC, in whichever mode it was found. */
#ifndef ARCH_X86_64_APIC_H
#define ARCH_X86_64_APIC_H

#include "arch/x86_64/hw.h"

enum apic_register {
    APIC_ID = 0x20,
    APIC_SPURIOUS = 0xF0,
    APIC_COMMAND_LOW = 0x300,
    APIC_COMMAND_HIGH = 0x310,
    APIC_LVT_PERFORMANCE = 0x340,
    APIC_LVT_LINT0 = 0x350,
};

enum {
    APIC_SOFTWARE_ENABLE = 0x100, /* in APIC_SPURIOUS */
    APIC_DELIVER_NMI = 0x400,
    APIC_LVT_MASKED = 0x10000,
    APIC_X2_FIRST_MSR = 0x800,
};

struct apic {
    uintptr_t registers; /* where the xAPIC page is mapped; 0 in x2APIC mode */
    uint32_t id;
};

/* False if the APIC is disabled. Its page is mapped at its physical address plus `mmio_offset`. */
bool apic_probe(struct apic *apic, uintptr_t mmio_offset);

/* False if the APIC stayed busy. The interrupted code may itself be halfway through an IPI. */
bool apic_send_nmi(const struct apic *apic, uint32_t destination);

static inline uint32_t apic_read(const struct apic *apic, enum apic_register offset)
{
    if (apic->registers)
        return hw_read32(apic->registers + offset);
    return (uint32_t)hw_rdmsr(APIC_X2_FIRST_MSR + offset / 16);
}

static inline void apic_write(const struct apic *apic, enum apic_register offset, uint32_t value)
{
    if (apic->registers)
        hw_write32(apic->registers + offset, value);
    else
        hw_wrmsr(APIC_X2_FIRST_MSR + offset / 16, value);
}

#endif
