/* Which MSRs exist, and what reading and writing them does. */
#include "vpmu/model/registers.h"

enum kind {
    UNKNOWN,
    VALUE, /* a general counter, written through its low 32 bits */
    WIDE_VALUE,
    SELECT,
    FIXED_CONTROL,
    STATUS,
    CONTROL,
    STATUS_CLEAR,
    STATUS_SET,
    IN_USE,
    CAPABILITIES,
    DEBUG_CONTROL,
};

enum need {
    ANY_VERSION = 1,
    NEEDS_WIDE_WRITES = 100,
    NEEDS_CORE_EXTENSION,
    NEEDS_PDCM,
};

static const struct range {
    uint32_t first;
    uint8_t count, stride, first_counter;
    uint8_t kind, vendor, need; /* the least version, or enum need */
} ranges[] = {
    {0xC1, 10, 1, 0, VALUE, VPMU_INTEL, ANY_VERSION},
    {0x186, 10, 1, 0, SELECT, VPMU_INTEL, ANY_VERSION},
    {0x4C1, 10, 1, 0, WIDE_VALUE, VPMU_INTEL, NEEDS_WIDE_WRITES},
    {0x309, 7, 1, VPMU_FIXED, WIDE_VALUE, VPMU_INTEL, 2},
    {0x1900, 16, 4, 0, WIDE_VALUE, VPMU_INTEL, 6},
    {0x1901, 16, 4, 0, SELECT, VPMU_INTEL, 6},
    {0x1980, 7, 4, VPMU_FIXED, WIDE_VALUE, VPMU_INTEL, 6},
    {0x1D9, 1, 1, 0, DEBUG_CONTROL, VPMU_INTEL, 0},
    {0x345, 1, 1, 0, CAPABILITIES, VPMU_INTEL, NEEDS_PDCM},
    {0x38D, 1, 1, 0, FIXED_CONTROL, VPMU_INTEL, 2},
    {0x38E, 1, 1, 0, STATUS, VPMU_INTEL, 2},
    {0x38F, 1, 1, 0, CONTROL, VPMU_INTEL, 2},
    {0x390, 1, 1, 0, STATUS_CLEAR, VPMU_INTEL, 2},
    {0x391, 1, 1, 0, STATUS_SET, VPMU_INTEL, 4},
    {0x392, 1, 1, 0, IN_USE, VPMU_INTEL, 4},
    {0xC0010000, 4, 1, 0, SELECT, VPMU_AMD, ANY_VERSION},
    {0xC0010004, 4, 1, 0, WIDE_VALUE, VPMU_AMD, ANY_VERSION},
    {0xC0010200, 16, 2, 0, SELECT, VPMU_AMD, NEEDS_CORE_EXTENSION},
    {0xC0010201, 16, 2, 0, WIDE_VALUE, VPMU_AMD, NEEDS_CORE_EXTENSION},
    {0xC0000300, 1, 1, 0, STATUS, VPMU_AMD, 2},
    {0xC0000301, 1, 1, 0, CONTROL, VPMU_AMD, 2},
    {0xC0000302, 1, 1, 0, STATUS_CLEAR, VPMU_AMD, 2},
    {0xC0000303, 1, 1, 0, STATUS_SET, VPMU_AMD, 2},
};

static const struct range *range_of(uint32_t msr, unsigned *number)
{
    for (const struct range *range = ranges; range < ranges + sizeof ranges / sizeof *ranges;
         range++) {
        const uint32_t offset = msr - range->first;

        if (offset < (uint32_t)range->count * range->stride && offset % range->stride == 0) {
            *number = range->first_counter + offset / range->stride;
            return range;
        }
    }
    return NULL;
}

bool vpmu_claims_msr(uint32_t msr)
{
    unsigned number;

    return range_of(msr, &number);
}

static bool exists(const struct vpmu *pmu, const struct range *range, unsigned number)
{
    const struct vpmu_profile *profile = pmu->config.profile;

    if (range->kind == DEBUG_CONTROL)
        return true;
    if (range->vendor != profile->vendor ||
        (range->kind <= SELECT && !(pmu->present & BIT(number))))
        return false;

    /* Whether the old addresses reach the newer counters is not known, so a driver may not assume
     * it. */
    if (range->vendor == VPMU_INTEL && range->stride == 1 && range->kind <= SELECT &&
        number % VPMU_FIXED >= (number < VPMU_FIXED ? 8 : 4))
        return false;
    if (range->need == NEEDS_WIDE_WRITES)
        return pmu->capabilities & CAN_WRITE_WIDE;
    if (range->need == NEEDS_CORE_EXTENSION)
        return profile->extended_features & BIT(23);
    return range->need == NEEDS_PDCM ? profile->features & BIT(15) : pmu->version >= range->need;
}

static bool reads_zero(const struct vpmu *pmu)
{
    return has_switch(pmu, VPMU_ABSENT_READS_ZERO) || has_trait(pmu, VPMU_TRAIT_NO_PMU);
}

static uint64_t counters_in_use(const struct vpmu *pmu)
{
    uint64_t used = 0;

    for (unsigned number = 0; number < VPMU_COUNTERS; number++) {
        const uint64_t select = pmu->counters[number].select;

        used |= (uint64_t)((select & (number < VPMU_FIXED ? 0xFF : EVTSEL_ON)) != 0) << number;
        used |= select & EVTSEL_INTERRUPT ? BIT(63) : 0;
    }
    return used;
}

enum vpmu_result vpmu_read_msr(struct vpmu *pmu, uint32_t msr, uint64_t *value)
{
    unsigned number;
    const struct range *range = range_of(msr, &number);

    *value = 0;
    if (!range)
        return VPMU_NOT_MINE;
    pmu->accesses.msr_reads++;
    if (reads_zero(pmu))
        return VPMU_DONE;
    if (has_switch(pmu, VPMU_ABSENT_FAULTS) || !exists(pmu, range, number))
        return VPMU_GENERAL_PROTECTION;

    const uint64_t values[] = {
        [VALUE] = pmu->counters[number].value,
        [WIDE_VALUE] = pmu->counters[number].value,
        [SELECT] = pmu->counters[number].select,
        [FIXED_CONTROL] = pmu->fixed_control,
        [STATUS] = pmu->global_status,
        [CONTROL] = pmu->global_control,
        [IN_USE] = range->kind == IN_USE ? counters_in_use(pmu) : 0,
        [CAPABILITIES] = pmu->capabilities,
        [DEBUG_CONTROL] = pmu->debug_control,
    };

    *value = values[range->kind];
    return VPMU_DONE;
}

static void check_period(struct vpmu *pmu, const struct vpmu_counter *counter)
{
    const bool is_all_instructions = (counter->select & 0xFFFF) == 0x01C0;
    const bool has_minimum = has_trait(pmu, VPMU_TRAIT_NEHALEM | VPMU_TRAIT_HASWELL);
    uint64_t least = has_minimum ? 32 : 2;

    if (!(counter->select & EVTSEL_ON) || !(counter->select & EVTSEL_INTERRUPT))
        return;
    if (is_all_instructions && has_trait(pmu, VPMU_TRAIT_HASWELL | VPMU_TRAIT_BROADWELL))
        least = 128;
    if (counter->period < least ||
        (is_all_instructions && has_trait(pmu, VPMU_TRAIT_BROADWELL) && counter->period % 64))
        vpmu_violate(pmu, "a period breaks this model's erratum");
}

static void check_owner(struct vpmu *pmu, uint64_t changed)
{
    if (changed & pmu->owned)
        vpmu_violate(pmu, "a counter that the firmware owns was changed");
}

static bool write_value(struct vpmu *pmu, unsigned number, uint64_t value, bool is_wide)
{
    struct vpmu_counter *counter = &pmu->counters[number];
    const uint64_t mask = width_mask(pmu, number);

    if (is_wide && is_intel(pmu) && (value & ~mask))
        return false;
    check_owner(pmu, BIT(number));
    counter->value = (is_wide ? value : (uint64_t)(int64_t)(int32_t)value) & mask;
    counter->period = mask - counter->value + 1;
    check_period(pmu, counter);
    return true;
}

static bool write_select(struct vpmu *pmu, unsigned number, uint64_t value)
{
    uint64_t allowed = UINT32_MAX & ~EVTSEL_ANY;

    if (!is_intel(pmu))
        allowed |= UINT64_C(0xF) << 32 | BIT(40) | BIT(41);
    else if (pmu->version >= 3 && !(pmu->config.profile->perfmon.edx & BIT(15)))
        allowed |= EVTSEL_ANY;
    allowed |= (pmu->core->select_bits & 1 ? UINT64_C(0xFF) << 40 : 0) |
               (pmu->core->select_bits & 2 ? BIT(36) : 0);
    if (value & ~allowed)
        return false;
    check_owner(pmu, value != pmu->counters[number].select ? BIT(number) : 0);
    pmu->counters[number].select = value;
    check_period(pmu, &pmu->counters[number]);
    return true;
}

static bool write_fixed_control(struct vpmu *pmu, uint64_t value)
{
    const bool has_any = pmu->version >= 3 && !(pmu->config.profile->perfmon.edx & BIT(15));
    uint64_t allowed = 0;

    for (unsigned index = 0; index < VPMU_COUNTERS - VPMU_FIXED; index++)
        allowed |= pmu->present & BIT(VPMU_FIXED + index)
                       ? (has_any ? UINT64_C(0xF) : UINT64_C(0xB)) << 4 * index
                       : 0;
    if (value & ~allowed)
        return false;
    for (unsigned index = 0; index < VPMU_COUNTERS - VPMU_FIXED; index++) {
        const uint64_t nibble = value >> 4 * index & 15;

        check_owner(pmu,
                    nibble != (pmu->fixed_control >> 4 * index & 15) ? BIT(VPMU_FIXED + index) : 0);
        pmu->counters[VPMU_FIXED + index].select =
            (nibble & 3 ? EVTSEL_ON : 0) | (nibble & 1 ? EVTSEL_KERNEL : 0) |
            (nibble & 2 ? EVTSEL_USER : 0) | (nibble & 8 ? EVTSEL_INTERRUPT : 0);
    }
    pmu->fixed_control = value;
    return true;
}

static uint64_t status_bits(const struct vpmu *pmu)
{
    if (!is_intel(pmu))
        return pmu->present | (has_trait(pmu, VPMU_TRAIT_KVM) ? 0 : BIT(58));
    return pmu->present | BIT(62) | BIT(63) | (pmu->version >= 3 ? BIT(61) : 0) |
           (pmu->version >= 4 ? BIT(58) | BIT(59) : 0);
}

static bool write_debug_control(struct vpmu *pmu, uint64_t value)
{
    uint64_t allowed = 0x3FC3 | (pmu->capabilities & CAN_FREEZE_SMM ? BIT(14) : 0);

    if (value & ~(allowed & ~(has_trait(pmu, VPMU_TRAIT_KVM) ? BIT(12) : 0)))
        return false;
    pmu->debug_control = value;
    return true;
}

static bool write(struct vpmu *pmu, enum kind kind, unsigned number, uint64_t value)
{
    switch (kind) {
    case VALUE:
    case WIDE_VALUE:
        return write_value(pmu, number, value, kind == WIDE_VALUE);
    case SELECT:
        return write_select(pmu, number, value);
    case FIXED_CONTROL:
        return write_fixed_control(pmu, value);
    case CONTROL:
        if (value & ~pmu->present)
            return false;
        check_owner(pmu, value ^ pmu->global_control);
        pmu->global_control = value;
        return true;
    case STATUS_CLEAR:
    case STATUS_SET:
        if (value & ~status_bits(pmu))
            return false;
        check_owner(pmu, value);
        pmu->global_status =
            kind == STATUS_SET ? pmu->global_status | value : pmu->global_status & ~value;
        return true;
    case DEBUG_CONTROL:
        return write_debug_control(pmu, value);
    default:
        return kind == STATUS && !is_intel(pmu);
    }
}

enum vpmu_result vpmu_write_msr(struct vpmu *pmu, uint32_t msr, uint64_t value)
{
    unsigned number;
    const struct range *range = range_of(msr, &number);

    if (!range)
        return VPMU_NOT_MINE;
    pmu->accesses.msr_writes++;
    if (reads_zero(pmu))
        return VPMU_DONE;
    if (has_switch(pmu, VPMU_ABSENT_FAULTS) || !exists(pmu, range, number) ||
        !write(pmu, range->kind, number, value))
        return VPMU_GENERAL_PROTECTION;
    if (range->kind >= SELECT && range->kind <= CONTROL)
        vpmu_update(pmu);
    return VPMU_DONE;
}

enum vpmu_result vpmu_rdpmc(struct vpmu *pmu, uint32_t index, uint64_t *value)
{
    const bool is_fixed = is_intel(pmu) && index >> 30 == 1;
    const uint32_t offset = index - (is_fixed ? 1u << 30 : 0),
                   number = offset + (is_fixed ? VPMU_FIXED : 0);

    pmu->accesses.rdpmcs++;
    *value = 0;
    if (reads_zero(pmu))
        return VPMU_INVALID_OPCODE;
    if (has_switch(pmu, VPMU_ABSENT_FAULTS) || offset >= VPMU_FIXED ||
        !(pmu->present & BIT(number)))
        return VPMU_GENERAL_PROTECTION;
    *value = pmu->counters[number].value;
    return VPMU_DONE;
}
