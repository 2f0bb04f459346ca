/* The CPUs that the emulated PMU can imitate, and the switches that make it misbehave. */
#ifndef VPMU_MODEL_PROFILES_H
#define VPMU_MODEL_PROFILES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum vpmu_vendor {
    VPMU_INTEL,
    VPMU_AMD,
};

/* Behaviour that CPUID does not show. */
enum vpmu_trait {
    VPMU_TRAIT_KVM = 1 << 0,          /* hypervisor bit set, and KVM's extra faults */
    VPMU_TRAIT_NEHALEM = 1 << 1,      /* periods from 32; branch misses are event 0x7F89 */
    VPMU_TRAIT_HASWELL = 1 << 2,      /* periods from 32; from 128 for event 0x01C0 */
    VPMU_TRAIT_BROADWELL = 1 << 3,    /* event 0x01C0 needs multiples of 64, from 128 */
    VPMU_TRAIT_LOW_COUNTERS = 1 << 4, /* most events work on the first few counters only */
    VPMU_TRAIT_NO_PMU = 1 << 5,       /* nothing counts, whatever the switches say */
};

struct vpmu_cpuid {
    uint32_t eax, ebx, ecx, edx;
};

/* One kind of core. All zero on a CPU without leaves 0x1A and 0x23. */
struct vpmu_core_type {
    uint32_t native_model; /* 0x1A EAX */
    uint32_t subleaves;    /* 0x23.0 EAX */
    uint32_t select_bits;  /* 0x23.0 EBX */
    uint32_t general_mask; /* 0x23.1 EAX */
    uint32_t fixed_mask;   /* 0x23.1 EBX */
    uint32_t events;       /* 0x23.3 EAX */
};

struct vpmu_profile {
    const char *name;
    const char *description;
    enum vpmu_vendor vendor;
    uint32_t traits;            /* enum vpmu_trait */
    uint32_t signature;         /* 1 EAX */
    uint32_t max_leaf;          /* 0 EAX */
    uint32_t max_extended_leaf; /* 0x80000000 EAX */
    uint32_t features;          /* 1 ECX */
    uint32_t extended_features; /* 0x80000001 ECX */
    uint32_t capabilities;      /* MSR 0x345 */
    struct vpmu_cpuid perfmon;  /* leaf 0xA, or on AMD 0x80000022 */
    /* A hybrid CPU has two: even CPU numbers are P-cores, odd ones E-cores. */
    struct vpmu_core_type cores[2];
};

/* Any combination is allowed; a switch that a profile gives no meaning does nothing. */
enum vpmu_switch {
    VPMU_ABSENT_FAULTS = 1 << 0,       /* advertised, but every PMU register raises #GP */
    VPMU_ABSENT_READS_ZERO = 1 << 1,   /* ... reads 0 and drops writes; RDPMC raises #UD */
    VPMU_NEVER_COUNTS = 1 << 2,        /* ... holds its value and never counts */
    VPMU_NEVER_INTERRUPTS = 1 << 3,    /* counters count, but no PMI is raised */
    VPMU_GLOBAL_STARTS_CLEAR = 1 << 4, /* global control starts at 0 */
    VPMU_STARTS_DIRTY = 1 << 5,        /* counts, stale status bits, bit 63, reserved AMD bits */
    VPMU_FIRMWARE_COUNTERS = 1 << 6,   /* firmware runs general counter 0 and fixed counter 1 */
    VPMU_STATUS_NEEDS_INT = 1 << 7,    /* AMD: only an interrupting counter sets its status bit */
    VPMU_GUEST_MASKS_LVTPC = 1 << 8,   /* AMD: delivery masks LVTPC; implies VPMU_HYPERVISOR */
    VPMU_SPURIOUS_UNMASK = 1 << 9,     /* unmasking LVTPC with an overflow unacknowledged: a PMI */
    VPMU_STATUS_BLOCKS_PMI = 1 << 10,  /* no PMI from a counter whose status bit is still set */
    VPMU_SKID = 1 << 11,               /* delivery takes 0 to VPMU_SKID_MAX instructions */
    VPMU_LONG_SKID = 1 << 12,          /* ... and one time in 16, one to two whole periods */
    VPMU_LATE_NMI = 1 << 13,           /* a PMI in flight outlives the masking of LVTPC */
    VPMU_TWIN_NMI = 1 << 14,           /* simultaneous overflows give a second, empty NMI */
    VPMU_FOREIGN_NMIS = 1 << 15,       /* others' NMIs, alone and merged (machine.h only) */
    VPMU_X2APIC = 1 << 16,             /* the APIC is in x2APIC mode (machine.h only) */
    VPMU_APIC_DISABLED = 1 << 17,      /* SVR bit 8 starts clear (machine.h only) */
    VPMU_NO_FULL_WIDTH = 1 << 18,      /* capability bit 13 is clear */
    VPMU_HYPERVISOR = 1 << 19,         /* CPUID shows the hypervisor bit */
};

#define VPMU_SWITCH_COUNT 20
#define VPMU_SKID_MAX     200

/* The switches that leave no PMU to sample with. */
#define VPMU_SWITCHES_BROKEN                                                                       \
    (VPMU_ABSENT_FAULTS | VPMU_ABSENT_READS_ZERO | VPMU_NEVER_COUNTS | VPMU_NEVER_INTERRUPTS)
/* The switches that need the model's own APIC, and so cannot work under QEMU. */
#define VPMU_SWITCHES_MACHINE_ONLY (VPMU_FOREIGN_NMIS | VPMU_X2APIC | VPMU_APIC_DISABLED)

extern const struct vpmu_profile vpmu_profiles[];
extern const size_t vpmu_profile_count;

/* Entry n names switch 1 << n. */
extern const char *const vpmu_switch_names[VPMU_SWITCH_COUNT];

struct vpmu_config {
    const struct vpmu_profile *profile;
    uint32_t switches; /* enum vpmu_switch */
    uint64_t seed;     /* equal seeds give equal skid and NMI timing */
};

/* NULL if there is none. Letter case does not matter. */
const struct vpmu_profile *vpmu_profile_find(const char *name);

/*
 * Parses "PROFILE[,SWITCH]...[,seed=N]", such as "skylake,skid,late-nmi".
 * Returns NULL, or the first word that it does not know (which ends at a comma or with the text).
 */
const char *vpmu_config_parse(struct vpmu_config *config, const char *text);

#endif
