/* What counts, what overflows, and how a PMI gets through LVTPC. */
#include "vpmu/model/registers.h"

#define EVENT_BITS   UINT64_C(0xFF0FFF84FFFF) /* with the qualifiers, which make it another event */
#define MERGE_SELECT UINT64_C(0xF004000FF)

uint64_t vpmu_random(struct vpmu *pmu, uint64_t limit)
{
    pmu->random = pmu->random * UINT64_C(2862933555777941757) + UINT64_C(3037000493);
    return (uint64_t)((unsigned __int128)(pmu->random & ~UINT64_C(0xFFFF)) * limit >> 64);
}

void vpmu_violate(struct vpmu *pmu, const char *what)
{
    pmu->violation = pmu->violation ? pmu->violation : what;
}

static enum vpmu_event intel_event(const struct vpmu *pmu, unsigned number, uint64_t code)
{
    static const uint8_t fixed[] = {VPMU_EVENT_INSTRUCTIONS, VPMU_EVENT_CYCLES,
                                    VPMU_EVENT_REF_CYCLES, VPMU_EVENT_SLOTS};
    const bool is_efficient = pmu->core->native_model >> 24 == 0x20;

    if (number >= VPMU_FIXED)
        return number - VPMU_FIXED < sizeof fixed ? fixed[number - VPMU_FIXED] : VPMU_EVENT_NONE;
    if (code == (has_trait(pmu, VPMU_TRAIT_NEHALEM) ? 0x7F89 : 0x00C5))
        return VPMU_EVENT_BRANCH_MISSES;
    switch (code) {
    case 0x00C0:
    case 0x01C0:
        return VPMU_EVENT_INSTRUCTIONS;
    case 0x003C:
        return VPMU_EVENT_CYCLES;
    case 0x013C:
        return VPMU_EVENT_REF_CYCLES;
    case 0x4F2E:
        return VPMU_EVENT_CACHE_REFERENCES;
    case 0x412E:
        return VPMU_EVENT_CACHE_MISSES;
    case 0x00C4:
        return VPMU_EVENT_BRANCHES;
    case 0x01A4:
        return VPMU_EVENT_SLOTS;
    case 0x3F24:
        return number < 4 || is_efficient || !has_trait(pmu, VPMU_TRAIT_LOW_COUNTERS)
                   ? VPMU_EVENT_L2_MISSES
                   : VPMU_EVENT_NONE;
    default:
        return VPMU_EVENT_NONE;
    }
}

static enum vpmu_event amd_event(const struct vpmu *pmu, unsigned number, uint64_t code)
{
    const bool is_zen = (pmu->config.profile->signature >> 20 & 0xFF) >= 8;
    const uint64_t low = code & 0xFF;

    if (has_trait(pmu, VPMU_TRAIT_LOW_COUNTERS) && low >= 0x60 && low <= 0x9F && number > 2)
        return VPMU_EVENT_NONE;
    if (code == (is_zen ? 0xFF60 : 0x077D))
        return VPMU_EVENT_CACHE_REFERENCES;
    if (code == (is_zen ? 0x0964 : 0x077E))
        return VPMU_EVENT_CACHE_MISSES;
    if (is_zen && (code & ~UINT64_C(0xFF00)) == 0x03)
        return number % 2 == 0 && pmu->counters[number + 1].select == MERGE_SELECT
                   ? VPMU_EVENT_FLOPS
                   : VPMU_EVENT_NONE;
    if (code == UINT64_C(0x100000120) && pmu->version == 2)
        return VPMU_EVENT_REF_CYCLES;
    return code == 0xC0   ? VPMU_EVENT_INSTRUCTIONS
           : code == 0x76 ? VPMU_EVENT_CYCLES
           : code == 0xC2 ? VPMU_EVENT_BRANCHES
           : code == 0xC3 ? VPMU_EVENT_BRANCH_MISSES
                          : VPMU_EVENT_NONE;
}

void vpmu_update(struct vpmu *pmu)
{
    const uint64_t allowed = has_switch(pmu, VPMU_NEVER_COUNTS) ? 0
                             : pmu->version >= 2                ? pmu->global_control
                                                                : UINT64_MAX;

    pmu->running = 0;
    for (uint64_t rest = pmu->present; rest; rest &= rest - 1) {
        const unsigned number = (unsigned)__builtin_ctzll(rest);
        struct vpmu_counter *counter = &pmu->counters[number];

        counter->event = VPMU_EVENT_NONE;
        if ((counter->select & EVTSEL_ON) && (allowed & BIT(number)))
            counter->event = (is_intel(pmu) ? intel_event
                                            : amd_event)(pmu, number, counter->select & EVENT_BITS);
        if (pmu->rates[counter->event])
            pmu->running |= BIT(number);
    }
}

static void arrive(struct vpmu *pmu)
{
    pmu->pmi_due = VPMU_NEVER;
    if (!pmu->pmi_accepted && (pmu->lvtpc & LVT_MASK)) {
        pmu->pmis_lost++;
        return;
    }
    if (!pmu->pmi_accepted && (pmu->lvtpc & 0x700) != LVT_NMI)
        pmu->ordinary_interrupts++;
    else
        pmu->interrupts += 1u + pmu->pmi_has_twin;
    pmu->pmis_delivered++;
    if (!pmu->pmi_accepted && (is_intel(pmu) || has_switch(pmu, VPMU_GUEST_MASKS_LVTPC)))
        pmu->lvtpc |= LVT_MASK;
    pmu->pmi_accepted = pmu->pmi_has_twin = false;
}

static void raise_pmi(struct vpmu *pmu, uint64_t period_in_instructions)
{
    uint64_t skid = has_switch(pmu, VPMU_SKID | VPMU_LONG_SKID | VPMU_LATE_NMI)
                        ? vpmu_random(pmu, VPMU_SKID_MAX + 1)
                        : 0;

    if (has_switch(pmu, VPMU_NEVER_INTERRUPTS))
        return;
    if (pmu->pmi_due != VPMU_NEVER) {
        pmu->pmi_has_twin = has_switch(pmu, VPMU_TWIN_NMI);
        return;
    }
    if (has_switch(pmu, VPMU_LONG_SKID) && !vpmu_random(pmu, 16))
        skid = period_in_instructions + vpmu_random(pmu, period_in_instructions + 1);
    pmu->pmi_due = pmu->instructions + skid;

    /* It has left the APIC, so masking LVTPC no longer stops it. */
    if (has_switch(pmu, VPMU_LATE_NMI) && (pmu->lvtpc & (LVT_MASK | 0x700)) == LVT_NMI) {
        pmu->pmi_accepted = true;
        pmu->lvtpc |= is_intel(pmu) || has_switch(pmu, VPMU_GUEST_MASKS_LVTPC) ? LVT_MASK : 0;
    }
}

static void overflow(struct vpmu *pmu, unsigned number)
{
    const struct vpmu_counter *counter = &pmu->counters[number];
    const bool interrupts = counter->select & EVTSEL_INTERRUPT;
    const bool blocked = pmu->version >= 2 && has_switch(pmu, VPMU_STATUS_BLOCKS_PMI) &&
                         (pmu->global_status & BIT(number));

    pmu->overflows++;
    if (pmu->version >= 2 &&
        (interrupts || is_intel(pmu) || !has_switch(pmu, VPMU_STATUS_NEEDS_INT)))
        pmu->global_status |= BIT(number);
    if (interrupts && !blocked)
        raise_pmi(pmu,
                  (counter->period & UINT32_MAX) * VPMU_RATE_UNIT / pmu->rates[counter->event]);
}

static bool counts_in(const struct vpmu_counter *counter, enum vpmu_ring ring)
{
    return counter->select & (ring == VPMU_USER ? EVTSEL_USER : EVTSEL_KERNEL);
}

bool vpmu_depends_on_ring(const struct vpmu *pmu)
{
    for (uint64_t rest = pmu->running; rest; rest &= rest - 1) {
        const struct vpmu_counter *counter = &pmu->counters[__builtin_ctzll(rest)];

        if (counts_in(counter, VPMU_KERNEL) != counts_in(counter, VPMU_USER))
            return true;
    }
    return false;
}

uint64_t vpmu_quiet_instructions(const struct vpmu *pmu, enum vpmu_ring ring)
{
    uint64_t quiet = pmu->pmi_due == VPMU_NEVER ? VPMU_NEVER : pmu->pmi_due - pmu->instructions;

    for (uint64_t rest = pmu->running; rest; rest &= rest - 1) {
        const unsigned number = (unsigned)__builtin_ctzll(rest);
        const struct vpmu_counter *counter = &pmu->counters[number];
        const uint64_t rate = pmu->rates[counter->event],
                       left = width_mask(pmu, number) - counter->value + 1;

        if (!rate || !counts_in(counter, ring) || !(counter->select & EVTSEL_INTERRUPT))
            continue;

        const uint64_t needed =
            (left * VPMU_RATE_UNIT - pmu->instructions * rate % VPMU_RATE_UNIT + rate - 1) / rate;

        quiet = needed < quiet ? needed : quiet;
    }
    return quiet ? quiet : 1;
}

void vpmu_retire(struct vpmu *pmu, uint64_t instructions, enum vpmu_ring ring)
{
    const uint64_t before = pmu->instructions;

    pmu->instructions += instructions;
    for (uint64_t rest = pmu->running; rest; rest &= rest - 1) {
        const unsigned number = (unsigned)__builtin_ctzll(rest);
        struct vpmu_counter *counter = &pmu->counters[number];
        const uint64_t rate = counts_in(counter, ring) ? pmu->rates[counter->event] : 0;

        counter->value +=
            pmu->instructions * rate / VPMU_RATE_UNIT - before * rate / VPMU_RATE_UNIT;
        if (counter->value > width_mask(pmu, number)) {
            counter->value &= width_mask(pmu, number);
            overflow(pmu, number);
        }
    }
    if (pmu->pmi_due <= pmu->instructions)
        arrive(pmu);
}

void vpmu_halt(struct vpmu *pmu)
{
    if (pmu->pmi_due != VPMU_NEVER)
        arrive(pmu);
}

bool vpmu_take_interrupt(struct vpmu *pmu)
{
    const bool arrived = pmu->interrupts;

    pmu->interrupts -= arrived;
    return arrived;
}

void vpmu_write_lvtpc(struct vpmu *pmu, uint32_t value)
{
    const bool unmasks = (pmu->lvtpc & LVT_MASK) && !(value & LVT_MASK);

    pmu->accesses.apic_writes++;
    pmu->lvtpc = (value & (LVT_MASK | 0x7FF)) | (pmu->svr & SVR_APIC_ON ? 0 : LVT_MASK);
    if (unmasks && has_switch(pmu, VPMU_SPURIOUS_UNMASK) && pmu->version >= 2 &&
        (pmu->global_status & pmu->running & ~pmu->owned))
        raise_pmi(pmu, 0);
}

void vpmu_write_svr(struct vpmu *pmu, uint32_t value)
{
    pmu->accesses.apic_writes++;
    pmu->svr = value;
    pmu->lvtpc |= value & SVR_APIC_ON ? 0 : LVT_MASK;
}

void vpmu_init_signal(struct vpmu *pmu)
{
    pmu->lvtpc = LVT_MASK;
    pmu->svr = 0xFF;
    pmu->pmi_due = VPMU_NEVER;
    pmu->pmi_accepted = pmu->pmi_has_twin = false;
    pmu->interrupts = 0;
}
