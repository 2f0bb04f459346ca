/*
 * One CPU's PMU and its LVTPC entry, as portable, freestanding C. Where hardware and KVM differ it
 * follows the stricter. The SVM shim drives it from VM exits, and machine.h from host tests.
 */
#ifndef VPMU_MODEL_PMU_H
#define VPMU_MODEL_PMU_H

#include "vpmu/model/profiles.h"

/* Counters are numbered by their bit in the global registers: general n, or VPMU_FIXED + n. */
#define VPMU_FIXED    32
#define VPMU_COUNTERS 39

#define VPMU_NEVER UINT64_MAX

enum vpmu_event {
    VPMU_EVENT_NONE,
    VPMU_EVENT_INSTRUCTIONS,
    VPMU_EVENT_CYCLES,
    VPMU_EVENT_REF_CYCLES,
    VPMU_EVENT_CACHE_REFERENCES,
    VPMU_EVENT_CACHE_MISSES,
    VPMU_EVENT_BRANCHES,
    VPMU_EVENT_BRANCH_MISSES,
    VPMU_EVENT_SLOTS,
    VPMU_EVENT_L2_MISSES, /* Intel 0x3F24, which VPMU_TRAIT_LOW_COUNTERS keeps to counters 0-3 */
    VPMU_EVENT_FLOPS,     /* Zen event 0x003: on an even counter, merged with the next */
    VPMU_EVENT_COUNT,
};

/* Event rates are given for this many instructions. */
#define VPMU_RATE_UNIT 256

enum vpmu_ring {
    VPMU_KERNEL,
    VPMU_USER,
};

enum vpmu_result {
    VPMU_DONE,
    VPMU_GENERAL_PROTECTION,
    VPMU_INVALID_OPCODE,
    VPMU_NOT_MINE, /* no PMU of either vendor has this register */
};

struct vpmu_counter {
    uint64_t value;
    uint64_t select;       /* for a fixed counter, its control nibble in the same layout */
    uint64_t period;       /* the distance to overflow when it was last written */
    enum vpmu_event event; /* what it counts now; NONE while anything stops it */
};

/* Faults count too. Under KVM each access is a VM exit. */
struct vpmu_accesses {
    uint64_t msr_reads, msr_writes, rdpmcs, apic_reads, apic_writes;
};

/* Tests may read any field, and set `rates`. */
struct vpmu {
    struct vpmu_config config;
    const struct vpmu_core_type *core;
    uint32_t rates[VPMU_EVENT_COUNT]; /* CPUID shows an event whose rate is 0 as missing */

    unsigned version; /* Intel's, or for AMD 1, or 2 with PerfMonV2; 0 without a PMU */
    uint64_t present; /* a bit for each counter */
    uint64_t owned;   /* those that firmware runs */
    unsigned general_width, fixed_width;
    uint64_t capabilities;

    struct vpmu_counter counters[VPMU_COUNTERS];
    uint64_t fixed_control, global_control, global_status, debug_control;
    uint64_t running; /* the counters with an event */
    uint32_t lvtpc, svr;

    uint64_t instructions; /* retired since reset */
    uint64_t pmi_due;      /* `instructions` when the PMI in flight arrives, or VPMU_NEVER */
    bool pmi_accepted;     /* ... it has passed LVTPC already */
    bool pmi_has_twin;
    unsigned interrupts;          /* arrived, and not yet collected by vpmu_take_interrupt */
    unsigned ordinary_interrupts; /* arrived while LVTPC named a vector and not the NMI */
    uint64_t random;

    struct vpmu_accesses accesses;
    uint64_t overflows, pmis_delivered, pmis_lost;
    const char *violation; /* the first thing software did that hardware would punish silently */
};

/* Power-on. The rates start as the vpmu_default_rates. */
void vpmu_reset(struct vpmu *pmu, const struct vpmu_config *config, unsigned cpu_number);

/* In 256 instructions: 384 cycles, 320 reference cycles, 48 branches and so on. */
extern const uint32_t vpmu_default_rates[VPMU_EVENT_COUNT];

/* INIT resets the APIC and keeps the MSRs. */
void vpmu_init_signal(struct vpmu *pmu);

/* The profile's answer. Leaves out of range give junk, as on hardware. */
struct vpmu_cpuid vpmu_cpuid(const struct vpmu *pmu, uint32_t leaf, uint32_t subleaf);

/* Whether any profile gives this MSR a meaning. For all others the result is VPMU_NOT_MINE. */
bool vpmu_claims_msr(uint32_t msr);
enum vpmu_result vpmu_read_msr(struct vpmu *pmu, uint32_t msr, uint64_t *value);
enum vpmu_result vpmu_write_msr(struct vpmu *pmu, uint32_t msr, uint64_t value);
enum vpmu_result vpmu_rdpmc(struct vpmu *pmu, uint32_t index, uint64_t *value);

void vpmu_write_lvtpc(struct vpmu *pmu, uint32_t value);
void vpmu_write_svr(struct vpmu *pmu, uint32_t value);

/* How many instructions can retire in this ring before a PMI is raised or arrives; at least 1. */
uint64_t vpmu_quiet_instructions(const struct vpmu *pmu, enum vpmu_ring ring);

/* Whether any running counter counts in one ring and not in the other. */
bool vpmu_depends_on_ring(const struct vpmu *pmu);

/* Counts them. Going past vpmu_quiet_instructions is allowed, and shows as more skid. */
void vpmu_retire(struct vpmu *pmu, uint64_t instructions, enum vpmu_ring ring);

/* HLT counts nothing, but a PMI in flight arrives. */
void vpmu_halt(struct vpmu *pmu);

/* Collects one arrived NMI. */
bool vpmu_take_interrupt(struct vpmu *pmu);

/* A seeded number below `limit`. */
uint64_t vpmu_random(struct vpmu *pmu, uint64_t limit);

#endif
