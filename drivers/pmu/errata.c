#include "drivers/pmu/pmu.h"

enum {
    LEAST_BUSY_PERIOD = 10000, /* below this, the handler would starve the target */
    LEAST_PERIOD = 32,         /* Nehalem's and Haswell's limit (HSW143), kept everywhere */
    ALL_INSTRUCTIONS = 0x01C0,
    NEHALEM_COUNTERS = 4,
};

static bool counts_all_the_time(const struct pmu *pmu, uint64_t code, unsigned number)
{
    const uint64_t cycles = pmu->cpu.vendor == CPU_VENDOR_AMD ? 0x76 : 0x3C;

    return number >= COUNTER_FIRST_FIXED || code == 0xC0 || code == cycles;
}

void pmu_limit_period(const struct pmu *pmu, uint64_t select, struct pmu_counter *counter,
                      struct source_counter *request)
{
    const enum core_design design = cpu_design(&pmu->cpu);
    const uint64_t code = select & (SELECT_EVENT | SELECT_UMASK | SELECT_EVENT_HIGH);

    request->max_period = PMU_MAX_PERIOD;
    request->min_period =
        counts_all_the_time(pmu, code, counter->number) ? LEAST_BUSY_PERIOD : LEAST_PERIOD;

    /* HSW11, BDM11 and BDM55 */
    if (code == ALL_INSTRUCTIONS && (design == DESIGN_HASWELL || design == DESIGN_BROADWELL)) {
        request->min_period = LEAST_BUSY_PERIOD;
        counter->period_round = design == DESIGN_BROADWELL ? 63 : 0;
    }
}

/* AAK100, AAP53 and BD53: counters may miscount until these events have run on them. */
void pmu_prepare_nehalem(const struct pmu *pmu)
{
    static const uint32_t selects[NEHALEM_COUNTERS] = {0x4300B5, 0x4300D2, 0x4300B1, 0x4300B1};
    const uint64_t all = COUNTER_GENERAL(NEHALEM_COUNTERS) - 1;
    uint64_t found[NEHALEM_COUNTERS], values[NEHALEM_COUNTERS];

    if (cpu_design(&pmu->cpu) != DESIGN_NEHALEM || !pmu->control_msr ||
        (pmu->cpu.counters & ~pmu->cpu.taken & all) != all)
        return;
    for (unsigned i = 0; i < NEHALEM_COUNTERS; i++) {
        found[i] = hw_rdmsr(MSR_INTEL_SELECT + i);
        values[i] = hw_rdmsr(MSR_INTEL_COUNTER + i);
        hw_wrmsr(MSR_INTEL_SELECT + i, selects[i]);
        hw_wrmsr(MSR_INTEL_COUNTER + i, 0);
    }
    hw_wrmsr(MSR_INTEL_CONTROL, pmu->others | all);
    hw_wrmsr(MSR_INTEL_CONTROL, pmu->others & ~all);
    for (unsigned i = 0; i < NEHALEM_COUNTERS; i++) {
        hw_wrmsr(MSR_INTEL_SELECT + i, found[i]);
        hw_wrmsr(MSR_INTEL_COUNTER + i, values[i]);
    }
}
