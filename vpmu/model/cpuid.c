/* What a profile says about itself, and the PMU that follows from that. */
#include "vpmu/model/registers.h"

#define EXTENDED 0x80000000u

const uint32_t vpmu_default_rates[VPMU_EVENT_COUNT] = {
    [VPMU_EVENT_INSTRUCTIONS] = 256, [VPMU_EVENT_CYCLES] = 384,
    [VPMU_EVENT_REF_CYCLES] = 320,   [VPMU_EVENT_CACHE_REFERENCES] = 16,
    [VPMU_EVENT_CACHE_MISSES] = 4,   [VPMU_EVENT_BRANCHES] = 48,
    [VPMU_EVENT_BRANCH_MISSES] = 2,  [VPMU_EVENT_SLOTS] = 1536,
    [VPMU_EVENT_L2_MISSES] = 8,      [VPMU_EVENT_FLOPS] = 64,
};

static struct vpmu_cpuid vendor_leaf(const struct vpmu *pmu, uint32_t top)
{
    return is_intel(pmu) ? (struct vpmu_cpuid){top, 0x756E6547, 0x6C65746E, 0x49656E69}
                         : (struct vpmu_cpuid){top, 0x68747541, 0x444D4163, 0x69746E65};
}

/* The architectural events that this model never counts, as bits of leaf 0xA's EBX. */
static uint32_t missing_events(const struct vpmu *pmu)
{
    static const uint8_t events[] = {VPMU_EVENT_CYCLES,        VPMU_EVENT_INSTRUCTIONS,
                                     VPMU_EVENT_REF_CYCLES,    VPMU_EVENT_CACHE_REFERENCES,
                                     VPMU_EVENT_CACHE_MISSES,  VPMU_EVENT_BRANCHES,
                                     VPMU_EVENT_BRANCH_MISSES, VPMU_EVENT_SLOTS};
    uint32_t missing = 0;

    for (unsigned bit = 0; bit < sizeof events; bit++)
        missing |= (uint32_t)!pmu->rates[events[bit]] << bit;
    return missing;
}

static struct vpmu_cpuid core_leaf(const struct vpmu *pmu, uint32_t subleaf)
{
    const struct vpmu_core_type *core = pmu->core;

    if (subleaf == 0)
        return (struct vpmu_cpuid){core->subleaves, core->select_bits, 0, 0};
    if (subleaf == 1)
        return (struct vpmu_cpuid){core->general_mask, core->fixed_mask, 0, 0};
    return (struct vpmu_cpuid){subleaf == 3 ? core->events & ~missing_events(pmu) : 0, 0, 0, 0};
}

struct vpmu_cpuid vpmu_cpuid(const struct vpmu *pmu, uint32_t leaf, uint32_t subleaf)
{
    const struct vpmu_profile *profile = pmu->config.profile;
    const bool is_guest = has_switch(pmu, VPMU_HYPERVISOR | VPMU_GUEST_MASKS_LVTPC);
    struct vpmu_cpuid answer = {0};

    if (leaf > (leaf >= EXTENDED ? profile->max_extended_leaf : profile->max_leaf))
        return (struct vpmu_cpuid){0x07300407, 0x00084106, 0xFFFFFFFF, 0x8603};
    switch (leaf) {
    case 0:
        return vendor_leaf(pmu, profile->max_leaf);
    case EXTENDED:
        return vendor_leaf(pmu, profile->max_extended_leaf);
    case 1:
        return (struct vpmu_cpuid){profile->signature, 0,
                                   profile->features | (uint32_t)is_guest << 31, 0};
    case EXTENDED + 1:
        return (struct vpmu_cpuid){is_intel(pmu) ? 0 : profile->signature, 0,
                                   profile->extended_features, 0};
    case 7:
        if (subleaf == 0)
            return (struct vpmu_cpuid){pmu->core->subleaves != 0, 0, 0,
                                       profile->cores[1].native_model ? 1u << 15 : 0};
        answer.eax = subleaf == 1 && pmu->core->subleaves ? 1u << 8 : 0;
        return answer;
    case 0xA:
        answer = is_intel(pmu) ? profile->perfmon : answer;
        answer.ebx |= missing_events(pmu) & (uint32_t)(BIT(answer.eax >> 24) - 1);
        return answer;
    case 0x1A:
        answer.eax = pmu->core->native_model;
        return answer;
    case 0x23:
        return core_leaf(pmu, subleaf);
    case EXTENDED + 0x22:
        return profile->perfmon;
    default:
        return answer;
    }
}

static void find_counters(struct vpmu *pmu)
{
    const struct vpmu_profile *profile = pmu->config.profile;
    const struct vpmu_cpuid *leaf = &profile->perfmon;

    if (has_trait(pmu, VPMU_TRAIT_NO_PMU))
        return;
    if (!is_intel(pmu)) {
        pmu->version = 1 + (leaf->eax & 1);
        pmu->present = BIT(leaf->eax & 1                          ? leaf->ebx & 15
                           : profile->extended_features & BIT(23) ? 6
                                                                  : 4) -
                       1;
        pmu->general_width = 48;
        return;
    }
    pmu->version = leaf->eax & 0xFF;
    pmu->general_width = leaf->eax >> 16 & 0xFF;
    pmu->fixed_width = leaf->edx >> 5 & 0xFF;
    pmu->capabilities =
        profile->capabilities & ~(has_switch(pmu, VPMU_NO_FULL_WIDTH) ? CAN_WRITE_WIDE : 0);
    if (pmu->core->general_mask)
        pmu->present = pmu->core->general_mask | (uint64_t)pmu->core->fixed_mask << VPMU_FIXED;
    else
        pmu->present = (BIT(leaf->eax >> 8 & 0xFF) - 1) | ((BIT(leaf->edx & 31) - 1) | leaf->ecx)
                                                              << VPMU_FIXED;
}

static void give_firmware_counters(struct vpmu *pmu)
{
    pmu->owned = pmu->present & (BIT(0) | BIT(VPMU_FIXED + 1));
    pmu->global_control |= pmu->owned;
    pmu->counters[0].select = EVTSEL_ON | EVTSEL_KERNEL | 0xC0;
    if (pmu->owned >> VPMU_FIXED) {
        pmu->fixed_control = 0x10;
        pmu->counters[VPMU_FIXED + 1].select = EVTSEL_ON | EVTSEL_KERNEL;
    }
}

void vpmu_reset(struct vpmu *pmu, const struct vpmu_config *config, unsigned cpu_number)
{
    const struct vpmu_profile *profile = config->profile;

    __builtin_memset(pmu, 0, sizeof *pmu);
    pmu->config = *config;
    pmu->core = &profile->cores[profile->cores[1].native_model ? cpu_number % 2 : 0];
    pmu->random = (config->seed + 1) * UINT64_C(0x9E3779B97F4A7C15) + cpu_number;
    __builtin_memcpy(pmu->rates, vpmu_default_rates, sizeof pmu->rates);
    find_counters(pmu);
    vpmu_init_signal(pmu);
    pmu->svr |= has_switch(pmu, VPMU_APIC_DISABLED) ? 0 : SVR_APIC_ON;
    pmu->global_control = has_switch(pmu, VPMU_GLOBAL_STARTS_CLEAR) ? 0 : pmu->present & UINT32_MAX;
    if (has_switch(pmu, VPMU_STARTS_DIRTY)) {
        pmu->global_status = pmu->present | (is_intel(pmu) ? BIT(63) : BIT(40) | BIT(61));
        for (unsigned number = 0; number < VPMU_COUNTERS; number++)
            pmu->counters[number].value =
                pmu->present & BIT(number) ? vpmu_random(pmu, BIT(31)) : 0;
    }
    if (has_switch(pmu, VPMU_FIRMWARE_COUNTERS) && pmu->present)
        give_firmware_counters(pmu);
    vpmu_update(pmu);
}
