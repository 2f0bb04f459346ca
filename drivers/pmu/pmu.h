/* One CPU's PMU, Intel's or AMD's. The probe fills in how they differ; the rest asks the struct. */
#ifndef DRIVERS_PMU_PMU_H
#define DRIVERS_PMU_PMU_H

#include "drivers/platform.h"
#include "drivers/source.h"
#include "format/event_spec.h"

enum pmu_msr {
    MSR_INTEL_COUNTER = 0xC1,
    MSR_INTEL_SELECT = 0x186,
    MSR_INTEL_FIXED_COUNTER = 0x309,
    MSR_INTEL_CAPABILITIES = 0x345,
    MSR_INTEL_FIXED_CONTROL = 0x38D,
    MSR_INTEL_STATUS = 0x38E,
    MSR_INTEL_CONTROL = 0x38F,
    MSR_INTEL_ACKNOWLEDGE = 0x390,
    MSR_INTEL_WIDE_COUNTER = 0x4C1,
    MSR_INTEL_V6_COUNTER = 0x1900,
    MSR_INTEL_V6_FIXED_COUNTER = 0x1980,
};

#define MSR_AMD_STATUS         0xC0000300u
#define MSR_AMD_CONTROL        0xC0000301u
#define MSR_AMD_ACKNOWLEDGE    0xC0000302u
#define MSR_AMD_LEGACY_SELECT  0xC0010000u
#define MSR_AMD_LEGACY_COUNTER 0xC0010004u
#define MSR_AMD_SELECT         0xC0010200u

enum fixed_control_bits {
    FIXED_OS = 0x1,
    FIXED_USR = 0x2,
    FIXED_INTERRUPT = 0x8,
    FIXED_BITS = 4,
};

#define PMU_MAX_PERIOD UINT64_C(0x7FFFFFFF) /* what a sign-extending write can load */

/* Where in the handler LVTPC is unmasked. */
enum unmask_point {
    UNMASK_NEVER, /* delivery does not mask it */
    UNMASK_EARLY,
    UNMASK_MIDDLE,
    UNMASK_LATE,
};

struct pmu_counter {
    uint64_t select; /* as it runs; for a fixed counter, its nibble in place */
    uint64_t mask;   /* of its width */
    uint64_t total;  /* events so far. Less `base`, it equals the register, modulo its width */
    uint64_t base;
    uint64_t debt; /* how far it ran past its overflows, taken off the next periods */
    uint64_t found_select, found_value, found_upper_value;
    uint32_t select_msr, value_msr, rdpmc_index;
    uint8_t number;       /* its bit in the global registers */
    bool interrupts;      /* it is sampled, or so narrow that it must be emptied in time */
    bool merged;          /* Zen: the next counter holds its upper bits */
    uint8_t period_round; /* the low bits that a period must not have */
    bool is_unusual;      /* it is merged, or its period is rounded */
    uint32_t stuck_at;    /* `generation` plus 1, when a read last found it overflowed */
};

struct pmu {
    struct cpu_description cpu;
    const struct source_platform *platform;
    struct source_counter *requests;
    uint32_t count;
    uint32_t control_msr, status_msr, acknowledge_msr; /* 0 without global registers */
    enum unmask_point unmask;

    bool running;
    bool alone;                  /* one counter, so the handler need not stop the PMU */
    bool samples_alone;          /* and it is running and sampled: the usual case */
    uint32_t generation;         /* of handler runs that served an overflow */
    uint32_t overflowed;         /* by index, from `interrupt` to `resume` */
    uint64_t ours, interrupting; /* bits in the global registers */
    uint64_t others;             /* the enable bits that were not ours to change */

    uint64_t found_control;
    uint32_t found_lvt, found_spurious;
    struct pmu_counter counters[MAX_EVENTS];
};

_Static_assert(sizeof(struct pmu) <= SOURCE_STATE_BYTES, "the sampler provides the state");

static inline bool pmu_is_fixed(const struct pmu_counter *counter)
{
    return counter->number >= COUNTER_FIRST_FIXED;
}

/* registers.c: the first describes this CPU from CPUID, and the second one of its counters. */
void pmu_identify(struct pmu *pmu);
void pmu_locate(const struct pmu *pmu, unsigned number, struct pmu_counter *counter);

/* placement.c */
bool pmu_configure(void *state, struct source_counter *requests, uint32_t count,
                   struct message *why);

/* counting.c */
void pmu_start(void *state);
uint32_t pmu_interrupt(void *state);
void pmu_resume(void *state);
uint64_t pmu_read(void *state, uint32_t index);
bool pmu_stop(void *state);

/* errata.c */
void pmu_limit_period(const struct pmu *pmu, uint64_t select, struct pmu_counter *counter,
                      struct source_counter *request);
void pmu_prepare_nehalem(const struct pmu *pmu);

/* What the probe found, for a state that has been through it. */
static inline const struct cpu_description *pmu_description(const void *state)
{
    return &((const struct pmu *)state)->cpu;
}

#endif
