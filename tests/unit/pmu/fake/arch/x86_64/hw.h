/* Takes the place of the real header, so that the shipped drivers run against the model. */
#ifndef ARCH_X86_64_HW_H
#define ARCH_X86_64_HW_H

#include "vpmu/model/machine.h"

extern struct vpmu_machine machine;

struct cpuid_result {
    uint32_t eax, ebx, ecx, edx;
};

static inline struct cpuid_result hw_cpuid(uint32_t leaf, uint32_t subleaf)
{
    const struct vpmu_cpuid answer = vpmu_cpuid(&machine.pmu, leaf, subleaf);

    return (struct cpuid_result){answer.eax, answer.ebx, answer.ecx, answer.edx};
}

static inline void must_not_fault(enum vpmu_result result)
{
    if (result != VPMU_DONE && !machine.pmu.violation)
        machine.pmu.violation = "an unguarded access faulted";
}

static inline bool hw_try_rdmsr(uint32_t msr, uint64_t *value)
{
    return vpmu_machine_read_msr(&machine, msr, value) == VPMU_DONE;
}

static inline bool hw_try_wrmsr(uint32_t msr, uint64_t value)
{
    return vpmu_machine_write_msr(&machine, msr, value) == VPMU_DONE;
}

static inline uint64_t hw_rdmsr(uint32_t msr)
{
    uint64_t value = 0;

    must_not_fault(vpmu_machine_read_msr(&machine, msr, &value));
    return value;
}

static inline void hw_wrmsr(uint32_t msr, uint64_t value)
{
    must_not_fault(vpmu_machine_write_msr(&machine, msr, value));
}

static inline uint64_t hw_rdpmc(uint32_t index)
{
    uint64_t value = 0;

    must_not_fault(vpmu_machine_rdpmc(&machine, index, &value));
    return value;
}

static inline uint64_t hw_rdtsc(void)
{
    return machine.time;
}

static inline void hw_spin(uint64_t turns)
{
    vpmu_machine_run(&machine, 2 * turns);
}

static inline void hw_pause(void)
{
    hw_spin(50);
}

static inline uint32_t hw_read32(uintptr_t address)
{
    return vpmu_machine_read_apic(&machine, (uint32_t)(address - VPMU_APIC_BASE));
}

static inline void hw_write32(uintptr_t address, uint32_t value)
{
    vpmu_machine_write_apic(&machine, (uint32_t)(address - VPMU_APIC_BASE), value);
}

#endif
