/* Starts, serves, reads and stops the counters. An NMI may fall between any two steps. */
#include "drivers/pmu/pmu.h"

#define BARRIER()        __atomic_signal_fence(__ATOMIC_SEQ_CST)
#define UNLIKELY(test)   __builtin_expect(!!(test), 0)
#define HOT              inline __attribute__((always_inline))
#define ZEN_MERGE_SELECT UINT64_C(0xF004000FF)

enum {
    ZEN_MERGE_UPPER_BITS = 0xFFFF,
    LEAST_RELOAD = 128, /* within every erratum's limit */
    STOP_WAIT_PER_SECOND = 20000,
    OVERFLOWED_ALONE = 1 << MAX_EVENTS | 1,
};

static HOT void unmask(const struct pmu *pmu)
{
    apic_write(&pmu->platform->apic, APIC_LVT_PERFORMANCE, APIC_DELIVER_NMI);
}

static bool has_overflowed(const struct pmu_counter *counter, uint64_t value)
{
    return value <= counter->mask >> 1;
}

static uint64_t total_at(const struct pmu_counter *counter, uint64_t total, uint64_t value)
{
    return total + ((value - (total - counter->base)) & counter->mask);
}

static HOT void load(struct pmu_counter *counter, uint64_t period)
{
    const uint64_t loaded = -period;

    counter->base = counter->total + period;
    hw_wrmsr(counter->value_msr, loaded & counter->mask);
}

/* The debt comes off the period, as far as that leaves an eighth of it. A huge one is forgiven. */
static COLD void reload(struct pmu_counter *counter, uint64_t period)
{
    if (counter->debt >= PMU_MAX_PERIOD)
        counter->debt = 0;

    const uint64_t spare = period > LEAST_RELOAD * 8 ? period - period / 8 : 0;
    const uint64_t repaid = counter->debt < spare ? counter->debt : spare;

    counter->debt -= repaid;
    if (counter->merged)
        hw_wrmsr(counter->value_msr + 2, ZEN_MERGE_UPPER_BITS);
    load(counter, (period - repaid) & ~(uint64_t)counter->period_round);
}

/* The same, with a short way for a small debt on an ordinary counter. */
static HOT void reload_quickly(struct pmu_counter *counter, uint64_t period)
{
    const uint64_t debt = counter->debt;

    if (UNLIKELY(period <= 2 * debt + LEAST_RELOAD * 8 || counter->is_unusual)) {
        reload(counter, period);
        return;
    }
    counter->debt = 0;
    load(counter, period - debt);
}

static COLD void prepare(struct pmu *pmu, uint32_t index)
{
    struct pmu_counter *counter = &pmu->counters[index];

    counter->found_select = hw_rdmsr(counter->select_msr);
    counter->found_value = hw_rdmsr(counter->value_msr);
    counter->found_upper_value = counter->merged ? hw_rdmsr(counter->value_msr + 2) : 0;
    counter->debt = counter->stuck_at = 0;
    if (counter->interrupts) {
        reload(counter, pmu->requests[index].next_period);
    } else {
        counter->base = counter->total;
        if (counter->merged)
            hw_wrmsr(counter->value_msr + 2, 0);
        hw_wrmsr(counter->value_msr, 0);
    }
}

static void enable(const struct pmu_counter *counter)
{
    const uint64_t nibble = UINT64_C(0xF)
                            << FIXED_BITS * (counter->number % COUNTER_FIRST_FIXED % 16);

    if (counter->merged)
        hw_wrmsr(counter->select_msr + 2, ZEN_MERGE_SELECT);
    hw_wrmsr(counter->select_msr,
             counter->select |
                 (pmu_is_fixed(counter) ? hw_rdmsr(counter->select_msr) & ~nibble : 0));
}

COLD void pmu_start(void *state)
{
    struct pmu *pmu = state;
    const struct apic *apic = &pmu->platform->apic;

    if (pmu->control_msr) {
        pmu->found_control = hw_rdmsr(pmu->control_msr);
        pmu->others = pmu->found_control & ~pmu->ours;
        pmu_prepare_nehalem(pmu);
        hw_wrmsr(pmu->control_msr, pmu->others);
    }
    for (uint32_t i = 0; i < pmu->count; i++)
        prepare(pmu, i);
    if (pmu->control_msr)
        hw_wrmsr(pmu->acknowledge_msr, pmu->ours);
    pmu->overflowed = 0;
    if (pmu->interrupting) {
        pmu->found_lvt = apic_read(apic, APIC_LVT_PERFORMANCE);
        pmu->found_spurious = apic_read(apic, APIC_SPURIOUS);
        if (!(pmu->found_spurious & APIC_SOFTWARE_ENABLE))
            apic_write(apic, APIC_SPURIOUS, pmu->found_spurious | APIC_SOFTWARE_ENABLE);
        unmask(pmu);
    }
    BARRIER();
    pmu->running = true;
    pmu->samples_alone = pmu->alone && pmu->requests->sampled;
    BARRIER();
    for (uint32_t i = 0; i < pmu->count; i++)
        enable(&pmu->counters[i]);
    if (pmu->control_msr)
        hw_wrmsr(pmu->control_msr, pmu->others | pmu->ours);
}

/* Returns whether it had overflowed. What it counts from here to its reload is the handler's. */
static HOT bool collect(struct pmu *pmu, struct pmu_counter *counter)
{
    const uint64_t value = hw_rdpmc(counter->rdpmc_index) & counter->mask;

    if (!has_overflowed(counter, value))
        return false;
    counter->total = total_at(counter, counter->total, value);
    counter->debt = counter->debt / 2 + value;
    pmu->generation++;
    return true;
}

static uint32_t collect_all(struct pmu *pmu)
{
    uint64_t suspects = pmu->interrupting;
    uint32_t due = 0;

    if (pmu->unmask == UNMASK_EARLY)
        unmask(pmu);
    if (pmu->control_msr) {
        hw_wrmsr(pmu->control_msr, pmu->others);
        suspects &= hw_rdmsr(pmu->status_msr);
        if (suspects)
            hw_wrmsr(pmu->acknowledge_msr, suspects);
    }
    for (uint32_t i = 0; i < pmu->count; i++) {
        if ((suspects >> pmu->counters[i].number & 1) && collect(pmu, &pmu->counters[i])) {
            pmu->overflowed |= 1u << i;
            due |= pmu->requests[i].sampled ? 1u << i : SOURCE_CLAIMED;
        }
    }
    return due;
}

static COLD uint32_t interrupt_otherwise(struct pmu *pmu)
{
    if (!pmu->running || !pmu->interrupting)
        return 0;
    if (!pmu->alone)
        return collect_all(pmu);
    if (!collect(pmu, pmu->counters)) {
        /* An empty PMI masks LVTPC too, and an overflow before the unmask raises no other. */
        if (pmu->unmask == UNMASK_NEVER)
            return 0;
        unmask(pmu);
        if (!collect(pmu, pmu->counters))
            return 0;
    }
    pmu->overflowed = OVERFLOWED_ALONE;
    return pmu->requests->sampled ? 1 : SOURCE_CLAIMED;
}

uint32_t pmu_interrupt(void *state)
{
    struct pmu *pmu = state;

    if (UNLIKELY(!pmu->samples_alone || !collect(pmu, pmu->counters)))
        return interrupt_otherwise(pmu);
    pmu->overflowed = OVERFLOWED_ALONE;
    return 1;
}

static COLD void resume_all(struct pmu *pmu)
{
    for (uint32_t i = 0; i < pmu->count; i++) {
        if (pmu->overflowed >> i & 1)
            reload(&pmu->counters[i], pmu->requests[i].next_period);
    }
    pmu->overflowed = 0;
    if (pmu->unmask == UNMASK_MIDDLE)
        unmask(pmu);
    if (pmu->control_msr)
        hw_wrmsr(pmu->control_msr, pmu->others | pmu->ours);
    if (pmu->unmask == UNMASK_LATE)
        unmask(pmu);
}

void pmu_resume(void *state)
{
    struct pmu *pmu = state;

    if (UNLIKELY(pmu->overflowed != OVERFLOWED_ALONE)) {
        if (pmu->running && pmu->interrupting && !pmu->alone)
            resume_all(pmu);
        return;
    }

    /*
     * The counter is past zero and rising, so it cannot overflow again until it is reloaded.
     * This order loses no PMI, and keeps Haswell's rule of no unmask while a status bit is set.
     */
    pmu->overflowed = 0;
    if (pmu->acknowledge_msr)
        hw_wrmsr(pmu->acknowledge_msr, pmu->interrupting);
    if (!UNLIKELY(pmu->unmask == UNMASK_NEVER))
        unmask(pmu);
    reload_quickly(pmu->counters, pmu->requests->next_period);
}

COLD uint64_t pmu_read(void *state, uint32_t index)
{
    struct pmu *pmu = state;
    struct pmu_counter *counter = &pmu->counters[index];
    uint64_t before, total, value;
    uint32_t generation;

    if (!pmu->running || (pmu->overflowed >> index & 1))
        return counter->total;
    do {
        generation = pmu->generation;
        BARRIER();
        before = counter->total;
        value = hw_rdpmc(counter->rdpmc_index) & counter->mask;
        total = total_at(counter, before, value);
        BARRIER();
    } while (generation != pmu->generation);
    if (!pmu->running)
        return counter->total;

    /* This fails, harmlessly, if the handler has stored a later total since. */
    __atomic_compare_exchange_n(&counter->total, &before, total, false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
    if (counter->interrupts && has_overflowed(counter, value)) {
        if (counter->stuck_at == generation + 1)
            apic_send_nmi(&pmu->platform->apic, pmu->platform->apic.id);
        counter->stuck_at = generation + 1;
    }
    return total;
}

/* Without full-width writes, only a value that its own low half extends to can be put back. */
static void restore_value(const struct pmu_counter *counter)
{
    hw_wrmsr(counter->value_msr, counter->found_value & counter->mask);
    if (counter->merged)
        hw_wrmsr(counter->value_msr + 2, counter->found_upper_value);
}

COLD bool pmu_stop(void *state)
{
    struct pmu *pmu = state;
    const struct apic *apic = &pmu->platform->apic;
    bool unserved = false;

    if (!pmu->running)
        return false;
    pmu->running = pmu->samples_alone = false;
    BARRIER();
    if (pmu->control_msr)
        hw_wrmsr(pmu->control_msr, pmu->others);
    for (uint32_t i = 0; i < pmu->count; i++) {
        struct pmu_counter *counter = &pmu->counters[i];

        hw_wrmsr(counter->select_msr, counter->found_select);
        if (counter->merged)
            hw_wrmsr(counter->select_msr + 2, 0);
    }
    for (uint32_t i = 0; i < pmu->count; i++) {
        struct pmu_counter *counter = &pmu->counters[i];
        const uint64_t value = hw_rdpmc(counter->rdpmc_index) & counter->mask;

        if (!(pmu->overflowed >> i & 1)) {
            counter->total = total_at(counter, counter->total, value);
            unserved |= counter->interrupts && has_overflowed(counter, value);
        }
        restore_value(counter);
    }
    pmu->overflowed = 0;

    /* A PMI on its way must arrive as an NMI, and not in whatever mode LVTPC had before. */
    for (const uint64_t start = hw_rdtsc();
         unserved && hw_rdtsc() - start < pmu->platform->tsc_hz / STOP_WAIT_PER_SECOND;)
        hw_pause();
    if (pmu->interrupting)
        apic_write(apic, APIC_LVT_PERFORMANCE, APIC_DELIVER_NMI | APIC_LVT_MASKED);
    if (pmu->control_msr) {
        hw_wrmsr(pmu->acknowledge_msr, pmu->ours);
        hw_wrmsr(pmu->control_msr, pmu->found_control);
    }
    if (pmu->interrupting) {
        apic_write(apic, APIC_LVT_PERFORMANCE, pmu->found_lvt);
        if (!(pmu->found_spurious & APIC_SOFTWARE_ENABLE))
            apic_write(apic, APIC_SPURIOUS, pmu->found_spurious);
    }
    return unserved;
}
