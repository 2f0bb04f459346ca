/* What one logical CPU and its PMU are. The struct is also a record payload and part of the
 * control channel's answer to "identify", so the host can resolve event names for the target. */
#ifndef FORMAT_CPU_DESCRIPTION_H
#define FORMAT_CPU_DESCRIPTION_H

#include <stdbool.h>
#include <stdint.h>

enum cpu_vendor {
    CPU_VENDOR_OTHER,
    CPU_VENDOR_INTEL,
    CPU_VENDOR_AMD, /* and Hygon */
    CPU_VENDOR_ZHAOXIN,
};

/* The register interface. */
enum pmu_kind {
    PMU_NONE,
    PMU_INTEL,      /* architectural performance monitoring; see `version` */
    PMU_AMD_LEGACY, /* four counters that CPUID does not announce */
    PMU_AMD_CORE,   /* PerfCtrExtCore */
    PMU_AMD_V2,     /* PerfMonV2: adds global control and status */
};

/* How far the PMU got in the start-up probe. Later values are better. */
enum pmu_health {
    PMU_UNPROBED,        /* described from CPUID alone */
    PMU_ABSENT,          /* not advertised, or its registers fault or hold no value */
    PMU_ALL_TAKEN,       /* someone else uses every counter */
    PMU_NOT_COUNTING,    /* the registers work, but a known loop counted nothing */
    PMU_INTERRUPT_TAKEN, /* counts, but someone else's counter uses the overflow interrupt */
    PMU_NO_INTERRUPT,    /* counts, but an overflow raised no NMI */
    PMU_WORKING,
};

enum cpu_flag {
    CPU_IS_GUEST = 1 << 0,
    CPU_IS_HYBRID = 1 << 1,
    CPU_PMU_IS_EMULATED = 1 << 2, /* by pmckit's own hypervisor */
    CPU_HAS_PERF_CAPABILITIES = 1 << 3,
    CPU_HAS_FULL_WIDTH_WRITES = 1 << 4, /* set by the probe */
};

/* How pmckit's own hypervisor makes itself known, in EBX, ECX and EDX. */
#define EMULATED_PMU_LEAF      0x40000100
#define EMULATED_PMU_SIGNATURE "pmckit vPMU "

/* The top byte of `core_id`. */
enum core_type {
    CORE_TYPE_EFFICIENT = 0x20,
    CORE_TYPE_PERFORMANCE = 0x40,
};
#define CORE_TYPE_SHIFT 24

/* A set of counters, laid out like Intel's global control register. */
#define COUNTER_FIRST_FIXED 32
#define COUNTER_GENERAL(n)  (UINT64_C(1) << (n))
#define COUNTER_FIXED(n)    (UINT64_C(1) << (COUNTER_FIRST_FIXED + (n)))
#define COUNTERS_GENERAL    UINT64_C(0xffffffff)

struct cpu_description {
    char vendor_name[12]; /* as CPUID gives it: no NUL */
    uint8_t vendor;       /* enum cpu_vendor */
    uint8_t model;        /* with the extended bits, as is the family */
    uint16_t family;
    uint8_t stepping;
    uint8_t kind;          /* enum pmu_kind */
    uint8_t version;       /* of Intel's interface, else 0 */
    uint8_t health;        /* enum pmu_health */
    uint8_t general_width; /* in bits */
    uint8_t fixed_width;
    uint16_t flags;   /* enum cpu_flag */
    uint32_t core_id; /* CPUID leaf 0x1a: core type and native model, or 0 */
    uint32_t events;  /* bit n: a general counter can count enum event_kind n */
    uint64_t counters;
    uint64_t taken;          /* those of `counters` that the probe found in use */
    uint64_t select_allowed; /* the event-select bits that an event may set */
};
_Static_assert(sizeof(struct cpu_description) == 56, "this layout is stored in logs");

/* Fills `registers` with EAX, EBX, ECX and EDX. */
typedef void cpuid_reader(const void *context, uint32_t leaf, uint32_t subleaf,
                          uint32_t registers[4]);

/* Describes a CPU from its CPUID leaves, be it this one or an emulated profile. */
void cpu_describe(struct cpu_description *cpu, cpuid_reader *read, const void *context);

/* The core designs whose counters have constraints or errata of their own. */
enum core_design {
    DESIGN_OTHER, /* also Gracemont and later E-cores, which have none */
    DESIGN_CORE2,
    DESIGN_NEHALEM,      /* and Westmere */
    DESIGN_SANDY_BRIDGE, /* and Ivy Bridge */
    DESIGN_EARLY_ATOM,   /* up to Goldmont Plus */
    DESIGN_TREMONT,
    DESIGN_HASWELL,
    DESIGN_BROADWELL,
    DESIGN_SKYLAKE,
    DESIGN_ICE_LAKE,
    DESIGN_GOLDEN_COVE, /* to Redwood Cove */
    DESIGN_LION_COVE,
    DESIGN_BULLDOZER, /* family 0x15 */
    DESIGN_ZEN,
};

enum core_design cpu_design(const struct cpu_description *cpu);

/* Why a PMU in this state cannot sample, or "works". Takes any value from a log. */
const char *pmu_health_text(unsigned health);

#endif
