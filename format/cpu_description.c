#include "format/cpu_description.h"

#include <stddef.h>

#include "format/event_kind.h"

#define BIT(n) (UINT32_C(1) << (n))

#define LEAF_FEATURES          0x1
#define LEAF_MORE_FEATURES     0x7
#define LEAF_PERFMON           0xa
#define LEAF_CORE_ID           0x1a
#define LEAF_PERFMON_EXTENDED  0x23
#define LEAF_EXTENDED          0x80000000
#define LEAF_EXTENDED_FEATURES 0x80000001
#define LEAF_AMD_PERFMON       0x80000022

#define ARCHITECTURAL_EVENTS 0xff /* EVENT_CYCLES to EVENT_SLOTS */
#define MAX_GENERAL_COUNTERS 16
#define MAX_FIXED_COUNTERS   8
#define NEWEST_VERSION       6

struct cpuid {
    cpuid_reader *read;
    const void *context;
    uint32_t top_leaf, top_extended_leaf;
    union {
        uint32_t registers[4];
        struct {
            uint32_t eax, ebx, ecx, edx;
        };
    };
};

/* A leaf past the top one can answer with another leaf's data, so it is read as zeros. */
static void query(struct cpuid *id, uint32_t leaf, uint32_t subleaf)
{
    uint32_t top = leaf >= LEAF_EXTENDED ? id->top_extended_leaf : id->top_leaf;

    __builtin_memset(id->registers, 0, sizeof id->registers);
    if (leaf <= top || leaf == EMULATED_PMU_LEAF)
        id->read(id->context, leaf, subleaf, id->registers);
}

static uint32_t low_bits(uint32_t count)
{
    return count >= 32 ? UINT32_MAX : BIT(count) - 1;
}

static void set_counters(struct cpu_description *cpu, uint32_t general, uint32_t fixed)
{
    cpu->counters = (general & low_bits(MAX_GENERAL_COUNTERS)) |
                    (uint64_t)(fixed & low_bits(MAX_FIXED_COUNTERS)) << COUNTER_FIRST_FIXED;
}

/* Leaf 0x23 describes this core type, where leaf 0xa gives what all types share. */
static void describe_core_type(struct cpu_description *cpu, struct cpuid *id)
{
    query(id, LEAF_MORE_FEATURES, 0);
    if (id->eax < 1)
        return;
    query(id, LEAF_MORE_FEATURES, 1);
    if (!(id->eax & BIT(8)))
        return;

    query(id, LEAF_PERFMON_EXTENDED, 0);
    uint32_t subleaves = id->eax;
    if (id->ebx & BIT(0))
        cpu->select_allowed |= SELECT_UMASK_HIGH;
    if (subleaves & BIT(1)) {
        query(id, LEAF_PERFMON_EXTENDED, 1);
        set_counters(cpu, id->eax, id->ebx);
    }
    if (subleaves & BIT(3)) {
        query(id, LEAF_PERFMON_EXTENDED, 3);
        cpu->events = id->eax & ARCHITECTURAL_EVENTS;
    }
}

static bool width_is_sane(uint8_t width)
{
    return width >= 32 && width <= 64;
}

static void describe_intel(struct cpu_description *cpu, struct cpuid *id)
{
    query(id, LEAF_CORE_ID, 0);
    cpu->core_id = id->eax;
    query(id, LEAF_PERFMON, 0);
    uint8_t version = (uint8_t)id->eax;
    if (version == 0 || !width_is_sane((uint8_t)(id->eax >> 16)))
        return;

    cpu->kind = PMU_INTEL;
    cpu->version = version < NEWEST_VERSION ? version : NEWEST_VERSION;
    cpu->general_width = (uint8_t)(id->eax >> 16);
    cpu->events = ~id->ebx & low_bits(id->eax >> 24) & ARCHITECTURAL_EVENTS;
    if (version >= 2)
        cpu->fixed_width = (uint8_t)(id->edx >> 5);
    set_counters(cpu, low_bits((uint8_t)(id->eax >> 8)),
                 low_bits(id->edx & 0x1f) | (version >= 5 ? id->ecx : 0));
    describe_core_type(cpu, id);
    if (!width_is_sane(cpu->fixed_width))
        cpu->counters &= COUNTERS_GENERAL;

    query(id, LEAF_MORE_FEATURES, 0);
    if (id->edx & BIT(15))
        cpu->flags |= CPU_IS_HYBRID;
    /* With TSX_FORCE_ABORT microcode, counter 3 is the price of working transactions. */
    if (cpu_design(cpu) == DESIGN_SKYLAKE && (id->edx & (BIT(13) | BIT(11))) == BIT(13))
        cpu->counters &= ~COUNTER_GENERAL(3);
    /* Zhaoxin has Intel's registers but its own event codes. */
    if (cpu->vendor == CPU_VENDOR_ZHAOXIN)
        cpu->events = 0;
}

static void describe_amd(struct cpu_description *cpu, struct cpuid *id)
{
    uint32_t count = 4;

    cpu->kind = PMU_AMD_LEGACY;
    cpu->general_width = 48;
    cpu->select_allowed |= SELECT_EVENT_HIGH;
    cpu->events = low_bits(EVENT_SLOTS) & ~BIT(EVENT_BUS_CYCLES);
    query(id, LEAF_EXTENDED_FEATURES, 0);
    if (id->ecx & BIT(23)) {
        cpu->kind = PMU_AMD_CORE;
        count = 6;
        query(id, LEAF_AMD_PERFMON, 0);
        if (id->eax & BIT(0)) {
            cpu->kind = PMU_AMD_V2;
            count = id->ebx & 0xf;
            cpu->events |= BIT(EVENT_REF_CYCLES);
        }
    }
    set_counters(cpu, low_bits(count), 0);
}

static enum cpu_vendor vendor_named(const char name[12])
{
    static const struct {
        char name[12];
        uint8_t vendor;
    } vendors[] = {
        {"GenuineIntel", CPU_VENDOR_INTEL},   {"AuthenticAMD", CPU_VENDOR_AMD},
        {"HygonGenuine", CPU_VENDOR_AMD},     {"CentaurHauls", CPU_VENDOR_ZHAOXIN},
        {"  Shanghai  ", CPU_VENDOR_ZHAOXIN},
    };

    for (size_t i = 0; i < sizeof vendors / sizeof *vendors; i++)
        if (__builtin_memcmp(name, vendors[i].name, sizeof vendors[i].name) == 0)
            return vendors[i].vendor;
    return CPU_VENDOR_OTHER;
}

static void describe_identity(struct cpu_description *cpu, struct cpuid *id)
{
    query(id, 0, 0);
    id->top_leaf = id->eax;
    __builtin_memcpy(cpu->vendor_name, (uint32_t[]){id->ebx, id->edx, id->ecx}, 12);
    cpu->vendor = (uint8_t)vendor_named(cpu->vendor_name);
    query(id, LEAF_EXTENDED, 0);
    id->top_extended_leaf = id->eax;

    query(id, LEAF_FEATURES, 0);
    cpu->stepping = id->eax & 0xf;
    cpu->model = id->eax >> 4 & 0xf;
    cpu->family = id->eax >> 8 & 0xf;
    if (cpu->family >= 6)
        cpu->model |= (uint8_t)(id->eax >> 12 & 0xf0);
    if (cpu->family == 0xf)
        cpu->family += (uint8_t)(id->eax >> 20);
    if (id->ecx & BIT(15))
        cpu->flags |= CPU_HAS_PERF_CAPABILITIES;
    if (id->ecx & BIT(31))
        cpu->flags |= CPU_IS_GUEST;

    query(id, EMULATED_PMU_LEAF, 0);
    if (__builtin_memcmp(&id->registers[1], EMULATED_PMU_SIGNATURE, 12) == 0)
        cpu->flags |= CPU_PMU_IS_EMULATED;
}

void cpu_describe(struct cpu_description *cpu, cpuid_reader *read, const void *context)
{
    struct cpuid id = {.read = read, .context = context, .top_extended_leaf = LEAF_EXTENDED};

    *cpu = (struct cpu_description){
        .select_allowed = SELECT_EVENT | SELECT_UMASK | SELECT_RINGS | SELECT_QUALIFIERS,
    };
    describe_identity(cpu, &id);
    if (cpu->vendor == CPU_VENDOR_AMD)
        describe_amd(cpu, &id);
    else if (cpu->vendor != CPU_VENDOR_OTHER)
        describe_intel(cpu, &id);
    if (!cpu->counters)
        cpu->kind = PMU_NONE;
}

static enum core_design family6_design(uint8_t model)
{
    static const uint8_t models[DESIGN_LION_COVE + 1][14] = {
        [DESIGN_CORE2] = {0x0e, 0x0f, 0x16, 0x17, 0x1d},
        [DESIGN_NEHALEM] = {0x1a, 0x1e, 0x1f, 0x2e, 0x25, 0x2c, 0x2f},
        [DESIGN_SANDY_BRIDGE] = {0x2a, 0x2d, 0x3a, 0x3e},
        [DESIGN_EARLY_ATOM] = {0x1c, 0x26, 0x27, 0x35, 0x36, 0x37, 0x4a, 0x4c, 0x4d, 0x5a, 0x5c,
                               0x5f, 0x75, 0x7a},
        [DESIGN_TREMONT] = {0x86, 0x96, 0x9c},
        [DESIGN_HASWELL] = {0x3c, 0x3f, 0x45, 0x46},
        [DESIGN_BROADWELL] = {0x3d, 0x47, 0x4f, 0x56},
        [DESIGN_SKYLAKE] = {0x4e, 0x55, 0x5e, 0x66, 0x8e, 0x9e, 0xa5, 0xa6},
        [DESIGN_ICE_LAKE] = {0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0x9d, 0xa7},
        [DESIGN_GOLDEN_COVE] = {0x8f, 0x97, 0x9a, 0xaa, 0xac, 0xad, 0xae, 0xb5, 0xb7, 0xba, 0xbf,
                                0xcf, 0xd7},
        [DESIGN_LION_COVE] = {0xbd, 0xc5, 0xc6, 0xcc},
    };

    for (unsigned design = 0; design <= DESIGN_LION_COVE; design++)
        for (size_t i = 0; i < sizeof models[design]; i++)
            if (models[design][i] == model)
                return design;
    return DESIGN_OTHER;
}

enum core_design cpu_design(const struct cpu_description *cpu)
{
    if (cpu->vendor == CPU_VENDOR_AMD && cpu->family >= 0x17)
        return DESIGN_ZEN;
    if (cpu->vendor == CPU_VENDOR_AMD && cpu->family == 0x15)
        return DESIGN_BULLDOZER;
    if (cpu->vendor != CPU_VENDOR_INTEL || cpu->family != 6)
        return DESIGN_OTHER;

    /* A hybrid model's number stands for its P-cores. */
    enum core_design design = family6_design(cpu->model);
    if (design >= DESIGN_GOLDEN_COVE && cpu->core_id >> CORE_TYPE_SHIFT == CORE_TYPE_EFFICIENT)
        return DESIGN_OTHER;
    return design;
}

const char *pmu_health_text(unsigned health)
{
    switch (health) {
    case PMU_ABSENT:
        return "the CPU has no PMU, or the hypervisor hides it";
    case PMU_ALL_TAKEN:
        return "firmware or the hypervisor uses every PMU counter";
    case PMU_NOT_COUNTING:
        return "the PMU is advertised but does not count";
    case PMU_INTERRUPT_TAKEN:
        return "firmware or the hypervisor uses the PMU's interrupt";
    case PMU_NO_INTERRUPT:
        return "the PMU counts but raises no overflow interrupt";
    case PMU_WORKING:
        return "the PMU works";
    default:
        return "the PMU has not been probed";
    }
}
