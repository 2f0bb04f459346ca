/* A hypervisor can advertise a PMU that faults, never counts or never interrupts. Try each. */
#include "drivers/pmu/pmu.h"

enum {
    CAPABILITY_FULL_WIDTH = 1 << 13,
    TEST_PATTERN = 0x1234567,
    TEST_TURNS = 10000,
    TEST_PERIOD = 4 * TEST_TURNS,
    TEST_ROUNDS = 100,
    LINGER_PER_SECOND = 10000,
};

/* Notes who else uses the counters. False if any register faults. */
static bool survey(struct pmu *pmu, bool *interrupt_taken)
{
    struct cpu_description *cpu = &pmu->cpu;
    struct pmu_counter counter;
    uint64_t select, value;

    if (pmu->control_msr &&
        !(hw_try_rdmsr(pmu->control_msr, &value) && hw_try_rdmsr(pmu->status_msr, &value)))
        return false;
    for (uint64_t rest = cpu->counters; rest; rest &= rest - 1) {
        pmu_locate(pmu, (unsigned)__builtin_ctzll(rest), &counter);
        if (!hw_try_rdmsr(counter.select_msr, &select) || !hw_try_rdmsr(counter.value_msr, &value))
            return false;

        const bool fixed = pmu_is_fixed(&counter);

        if (fixed)
            select >>= FIXED_BITS * (counter.number - COUNTER_FIRST_FIXED);
        if (select & (fixed ? FIXED_OS | FIXED_USR : SELECT_ENABLE)) {
            cpu->taken |= rest & -rest;
            *interrupt_taken |= (select & (fixed ? FIXED_INTERRUPT : SELECT_INT)) != 0;
        }
    }
    return true;
}

static bool holds_a_value(const struct pmu *pmu, unsigned number)
{
    struct pmu_counter counter;
    uint64_t found, value;

    pmu_locate(pmu, number, &counter);
    return hw_try_rdmsr(counter.value_msr, &found) &&
           hw_try_wrmsr(counter.value_msr, TEST_PATTERN) &&
           hw_try_rdmsr(counter.value_msr, &value) &&
           hw_try_wrmsr(counter.value_msr, found & counter.mask) && value == TEST_PATTERN;
}

/* Runs a known loop under a counter, until it has counted or, if sampled, interrupted. */
static bool responds(struct pmu *pmu, bool sampled)
{
    struct event_spec spec = {
        .kind = EVENT_INSTRUCTIONS, .modifiers = SELECT_RINGS, .raw_count = 1};
    struct source_counter request = {.spec = &spec, .sampled = sampled};
    const uint32_t generation = pmu->generation;
    struct message ignored = {0};
    bool responded = false;

    if (!pmu_configure(pmu, &request, 1, &ignored))
        return false;
    request.next_period = TEST_PERIOD;
    pmu_start(pmu);
    for (unsigned round = 0; round < (sampled ? TEST_ROUNDS : 1) && !responded; round++) {
        hw_spin(TEST_TURNS);
        responded = sampled ? __atomic_load_n(&pmu->generation, __ATOMIC_RELAXED) != generation
                            : pmu_read(pmu, 0) >= TEST_TURNS;
    }
    if (pmu_stop(pmu)) {
        for (const uint64_t start = hw_rdtsc();
             hw_rdtsc() - start < pmu->platform->tsc_hz / LINGER_PER_SECOND;)
            hw_pause();
    }
    pmu->count = 0;
    return responded;
}

static enum pmu_health examine(struct pmu *pmu)
{
    struct cpu_description *cpu = &pmu->cpu;
    bool interrupt_taken = false;
    uint64_t capabilities;

    if (cpu->kind == PMU_NONE)
        return PMU_ABSENT;
    if (cpu->kind == PMU_INTEL && (cpu->flags & CPU_HAS_PERF_CAPABILITIES) &&
        hw_try_rdmsr(MSR_INTEL_CAPABILITIES, &capabilities) &&
        (capabilities & CAPABILITY_FULL_WIDTH))
        cpu->flags |= CPU_HAS_FULL_WIDTH_WRITES;
    if (!survey(pmu, &interrupt_taken))
        return PMU_ABSENT;
    if (cpu->taken == cpu->counters)
        return PMU_ALL_TAKEN;
    if (!holds_a_value(pmu, (unsigned)__builtin_ctzll(cpu->counters & ~cpu->taken)))
        return PMU_ABSENT;
    if (!responds(pmu, false))
        return PMU_NOT_COUNTING;
    if (interrupt_taken)
        return PMU_INTERRUPT_TAKEN;
    return responds(pmu, true) ? PMU_WORKING : PMU_NO_INTERRUPT;
}

static enum source_ability probe(void *state, const struct source_platform *platform,
                                 struct message *why)
{
    struct pmu *pmu = state;

    pmu->platform = platform;
    pmu_identify(pmu);

    const enum pmu_health health = examine(pmu);

    pmu->cpu.health = (uint8_t)health;
    if (health == PMU_WORKING)
        return SOURCE_SAMPLES;
    message_add(why, "%s", pmu_health_text(health));
    return health >= PMU_INTERRUPT_TAKEN ? SOURCE_COUNTS_ONLY : SOURCE_ABSENT;
}

static void name(const void *state, struct message *text)
{
    const struct cpu_description *cpu = pmu_description(state);

    if (cpu->kind == PMU_INTEL)
        message_add(text, "Intel v%u", cpu->version);
    else
        message_add(text, "AMD %s",
                    cpu->kind == PMU_AMD_V2     ? "PerfMonV2"
                    : cpu->kind == PMU_AMD_CORE ? "PerfCtrExtCore"
                                                : "legacy");
}

const struct source_ops pmu_source = {
    .kind = SOURCE_PMU,
    .probe = probe,
    .name = name,
    .configure = pmu_configure,
    .start = pmu_start,
    .interrupt = pmu_interrupt,
    .resume = pmu_resume,
    .read = pmu_read,
    .stop = pmu_stop,
};
