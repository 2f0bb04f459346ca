#include "arch/x86_64/apic.h"

enum {
    MSR_APIC_BASE = 0x1B,
    BASE_X2APIC = 1 << 10,
    BASE_ENABLED = 1 << 11,
    COMMAND_PENDING = 1 << 12,
    COMMAND_ASSERT = 1 << 14,
    MOST_IDLE_POLLS = 10000,
};

#define BASE_ADDRESS_MASK 0x000FFFFFFFFFF000ull

bool apic_probe(struct apic *apic, uintptr_t mmio_offset)
{
    const uint64_t base = hw_rdmsr(MSR_APIC_BASE);

    if (!(base & BASE_ENABLED))
        return false;
    apic->registers = base & BASE_X2APIC ? 0 : (base & BASE_ADDRESS_MASK) + mmio_offset;
    apic->id = apic_read(apic, APIC_ID) >> (apic->registers ? 24 : 0);
    return true;
}

static bool wait_until_idle(const struct apic *apic)
{
    for (unsigned poll = 0; poll < MOST_IDLE_POLLS; poll++) {
        if (!(apic_read(apic, APIC_COMMAND_LOW) & COMMAND_PENDING))
            return true;
    }
    return false;
}

bool apic_send_nmi(const struct apic *apic, uint32_t destination)
{
    const uint32_t command = APIC_DELIVER_NMI | COMMAND_ASSERT;

    /* An x2APIC write does not wait for earlier stores. */
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (!apic->registers) {
        hw_wrmsr(APIC_X2_FIRST_MSR + APIC_COMMAND_LOW / 16, (uint64_t)destination << 32 | command);
        return true;
    }
    if (!wait_until_idle(apic))
        return false;
    const uint32_t interrupted_destination = apic_read(apic, APIC_COMMAND_HIGH);

    apic_write(apic, APIC_COMMAND_HIGH, destination << 24);
    apic_write(apic, APIC_COMMAND_LOW, command);
    wait_until_idle(apic);
    apic_write(apic, APIC_COMMAND_HIGH, interrupted_destination);
    return true;
}
