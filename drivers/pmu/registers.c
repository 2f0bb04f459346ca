/* Where each generation keeps its registers. */
#include "drivers/pmu/pmu.h"

enum {
    RDPMC_FIXED = 0x40000000
};

void pmu_locate(const struct pmu *pmu, unsigned number, struct pmu_counter *counter)
{
    const struct cpu_description *cpu = &pmu->cpu;
    const unsigned index = number % COUNTER_FIRST_FIXED;

    *counter = (struct pmu_counter){.number = (uint8_t)number, .rdpmc_index = index};
    counter->mask =
        UINT64_MAX >> (64 - (pmu_is_fixed(counter) ? cpu->fixed_width : cpu->general_width));
    if (pmu_is_fixed(counter)) {
        counter->rdpmc_index |= RDPMC_FIXED;
        counter->select_msr = MSR_INTEL_FIXED_CONTROL;
        counter->value_msr = cpu->version >= 6 ? MSR_INTEL_V6_FIXED_COUNTER + 4 * index
                                               : MSR_INTEL_FIXED_COUNTER + index;
    } else if (cpu->kind == PMU_AMD_LEGACY) {
        counter->select_msr = MSR_AMD_LEGACY_SELECT + index;
        counter->value_msr = MSR_AMD_LEGACY_COUNTER + index;
    } else if (cpu->kind != PMU_INTEL) {
        counter->select_msr = MSR_AMD_SELECT + 2 * index;
        counter->value_msr = counter->select_msr + 1;
    } else if (cpu->version >= 6) {
        counter->value_msr = MSR_INTEL_V6_COUNTER + 4 * index;
        counter->select_msr = counter->value_msr + 1;
    } else {
        counter->select_msr = MSR_INTEL_SELECT + index;
        counter->value_msr =
            index +
            (cpu->flags & CPU_HAS_FULL_WIDTH_WRITES ? MSR_INTEL_WIDE_COUNTER : MSR_INTEL_COUNTER);
    }
}

static enum unmask_point unmask_point(const struct cpu_description *cpu)
{
    const bool is_guest = cpu->flags & CPU_IS_GUEST;
    const enum core_design design = cpu_design(cpu);

    /* AMD's hardware does not mask LVTPC, but some versions of KVM do. */
    if (cpu->kind != PMU_INTEL)
        return !is_guest ? UNMASK_NEVER : cpu->kind == PMU_AMD_V2 ? UNMASK_MIDDLE : UNMASK_EARLY;
    if (cpu->version < 2)
        return UNMASK_EARLY;
    if (is_guest || design == DESIGN_OTHER)
        return UNMASK_MIDDLE;
    return design <= DESIGN_EARLY_ATOM ? UNMASK_EARLY : UNMASK_LATE;
}

static void read_cpuid(const void *context, uint32_t leaf, uint32_t subleaf, uint32_t registers[4])
{
    const struct cpuid_result result = hw_cpuid(leaf, subleaf);

    (void)context;
    __builtin_memcpy(registers, &result, sizeof result);
}

void pmu_identify(struct pmu *pmu)
{
    cpu_describe(&pmu->cpu, read_cpuid, NULL);
    pmu->unmask = unmask_point(&pmu->cpu);
    if (pmu->cpu.kind == PMU_AMD_V2) {
        pmu->control_msr = MSR_AMD_CONTROL;
        pmu->status_msr = MSR_AMD_STATUS;
        pmu->acknowledge_msr = MSR_AMD_ACKNOWLEDGE;
    } else if (pmu->cpu.version >= 2) {
        pmu->control_msr = MSR_INTEL_CONTROL;
        pmu->status_msr = MSR_INTEL_STATUS;
        pmu->acknowledge_msr = MSR_INTEL_ACKNOWLEDGE;
    }
}
