/* From a parsed event to a select value and the counters that can count it, on one CPU. */
#include "format/event_spec.h"

/* Event code 0 is not an encoding: its umask names a fixed counter, counting from 1. */
#define FIXED_ONLY(n) (((n) + 1) << 8)

#define AMD_REF_CYCLES UINT64_C(0x100000120)

static const uint16_t intel_codes[EVENT_TIME] = {
    [EVENT_CYCLES] = 0x003c,
    [EVENT_INSTRUCTIONS] = 0x00c0,
    [EVENT_BUS_CYCLES] = 0x013c,
    [EVENT_CACHE_REFERENCES] = 0x4f2e,
    [EVENT_CACHE_MISSES] = 0x412e,
    [EVENT_BRANCHES] = 0x00c4,
    [EVENT_BRANCH_MISSES] = 0x00c5,
    [EVENT_SLOTS] = 0x01a4,
    [EVENT_REF_CYCLES] = FIXED_ONLY(2),
};

static const uint16_t amd_codes[EVENT_TIME] = {
    [EVENT_CYCLES] = 0x0076,       [EVENT_INSTRUCTIONS] = 0x00c0, [EVENT_CACHE_REFERENCES] = 0x077d,
    [EVENT_CACHE_MISSES] = 0x077e, [EVENT_BRANCHES] = 0x00c2,     [EVENT_BRANCH_MISSES] = 0x00c3,
};

/* On the wrong counter an event miscounts without a fault. An event may use only the counters
 * that every matching row allows, so a row that is too wide costs no correctness. */
struct constraint {
    uint16_t designs;
    uint8_t first_event, last_event;
    uint8_t umask_bits; /* the row matches umasks with one of these bits; 0: any umask */
    uint8_t counters;
};

#define ON(design)     (1 << DESIGN_##design)
#define SANDY_TO_BROAD (ON(SANDY_BRIDGE) | ON(HASWELL) | ON(BROADWELL))
#define SANDY_TO_SKY   (SANDY_TO_BROAD | ON(SKYLAKE))
#define ICE_TO_GOLDEN  (ON(ICE_LAKE) | ON(GOLDEN_COVE))

static const struct constraint constraints[] = {
    {ON(CORE2), 0x10, 0x10, 0, 0x1},
    {ON(CORE2), 0x11, 0x13, 0, 0x2},
    {ON(CORE2), 0x14, 0x18, 0, 0x1},
    {ON(CORE2), 0x19, 0x19, 0, 0x2},
    {ON(CORE2), 0xa1, 0xa1, 0, 0x1},
    {ON(CORE2), 0xc9, 0xcb, 0, 0x1},
    {ON(NEHALEM), 0x40, 0x53, 0, 0x3},
    {ON(NEHALEM), 0x60, 0x60, 0, 0x1},
    {ON(NEHALEM), 0x63, 0x63, 0, 0x3},
    {ON(NEHALEM), 0xb3, 0xb3, 0, 0x1},
    {SANDY_TO_BROAD, 0x48, 0x48, 0x01, 0x4},
    {SANDY_TO_BROAD, 0xa3, 0xa3, 0x08, 0x4},
    {ON(SANDY_BRIDGE), 0xa3, 0xa3, 0x02, 0x4},
    {SANDY_TO_BROAD, 0xcd, 0xcd, 0, 0x8},
    {SANDY_TO_SKY, 0xc0, 0xc0, 0x01, 0x2},
    {SANDY_TO_SKY, 0x79, 0xa3, 0, 0xf}, /* without SMT there are eight counters */
    {SANDY_TO_SKY, 0xc6, 0xd3, 0, 0xf},
    {ICE_TO_GOLDEN, 0x01, 0x2d, 0, 0xf},
    {ICE_TO_GOLDEN, 0x2f, 0x3b, 0, 0xf},
    {ICE_TO_GOLDEN, 0x3d, 0x8f, 0, 0xf},
    {ICE_TO_GOLDEN, 0xa3, 0xa3, 0x0b, 0xf},
    {ON(ICE_LAKE), 0xa8, 0xbd, 0, 0xf},
    {ON(ICE_LAKE), 0xe0, 0xf4, 0, 0xf},
    {ICE_TO_GOLDEN | ON(LION_COVE), 0xd0, 0xe0, 0, 0xf},
    {ON(GOLDEN_COVE) | ON(LION_COVE), 0xa4, 0xa4, 0x0c, 0x1},
    {ON(GOLDEN_COVE) | ON(LION_COVE), 0xcd, 0xcd, 0x02, 0x1},
    {ON(GOLDEN_COVE), 0xce, 0xce, 0, 0x1},
    {ON(LION_COVE), 0x20, 0x2b, 0, 0xf},
    {ON(LION_COVE), 0x48, 0x48, 0x01, 0x4},
    {ON(LION_COVE), 0x75, 0x75, 0x01, 0x4},
    {ON(LION_COVE), 0xa3, 0xa3, 0x08, 0x4},
    {ON(LION_COVE), 0xa4, 0xa4, 0x10, 0x8},
    {ON(LION_COVE), 0xcd, 0xcd, 0x01, 0xfc},
    {ON(LION_COVE), 0xb1, 0xb1, 0x01, 0x8},
    {ON(BULLDOZER), 0x00, 0x1f, 0, 0x8},
    {ON(BULLDOZER), 0x23, 0x23, 0, 0x7},
    {ON(BULLDOZER), 0x2d, 0x2e, 0, 0x8},
    {ON(BULLDOZER), 0x31, 0x31, 0, 0x7},
    {ON(BULLDOZER), 0x43, 0x9f, 0, 0x7},
    {ON(BULLDOZER), 0x87, 0x8f, 0, 0x1},
    {ON(BULLDOZER), 0xd0, 0xda, 0, 0x7},
    {ON(BULLDOZER), 0xe0, 0xff, 0, 0x0}, /* the north bridge has counters of its own */
};

static uint64_t general_counters(uint64_t select, const struct cpu_description *cpu)
{
    enum core_design design = cpu_design(cpu);
    uint8_t event = (uint8_t)select, umask = (uint8_t)(select >> 8);
    uint64_t counters = COUNTERS_GENERAL;

    if (event == 0 && cpu->kind == PMU_INTEL)
        return 0;
    if (design == DESIGN_BULLDOZER && (select & (SELECT_EVENT_HIGH | SELECT_EVENT)) == 0x1000000c0)
        return 0x38;
    for (size_t i = 0; i < sizeof constraints / sizeof *constraints; i++) {
        const struct constraint *row = &constraints[i];

        if ((row->designs >> design & 1) && event >= row->first_event && event <= row->last_event &&
            (!row->umask_bits || (umask & row->umask_bits)))
            counters &= row->counters;
    }
    return counters;
}

/* A fixed counter has no threshold, edge or invert. */
static uint64_t fixed_counters(uint64_t select, const struct cpu_description *cpu)
{
    select &= ~SELECT_RINGS;
    if (select == intel_codes[EVENT_INSTRUCTIONS])
        return COUNTER_FIXED(0);
    if (select == intel_codes[EVENT_CYCLES])
        return COUNTER_FIXED(1);
    if (select == intel_codes[EVENT_SLOTS] && (cpu->events >> EVENT_SLOTS & 1))
        return COUNTER_FIXED(3);
    for (unsigned n = 0; n < 8; n++)
        if (select == FIXED_ONLY(n))
            return COUNTER_FIXED(n);
    return 0;
}

/* Returns whether a general counter understands the code. */
static bool generic_code(enum event_kind kind, const struct cpu_description *cpu, uint64_t *code)
{
    bool listed = cpu->events >> kind & 1;
    enum core_design design = cpu_design(cpu);

    *code = cpu->vendor == CPU_VENDOR_AMD ? amd_codes[kind] : intel_codes[kind];
    if (design == DESIGN_ZEN && kind == EVENT_CACHE_REFERENCES)
        *code = 0xff60;
    if (design == DESIGN_ZEN && kind == EVENT_CACHE_MISSES)
        *code = 0x0964;
    if (design == DESIGN_ZEN && kind == EVENT_REF_CYCLES)
        *code = AMD_REF_CYCLES;
    if (kind == EVENT_SLOTS && !listed)
        *code = FIXED_ONLY(3);
    if (design == DESIGN_NEHALEM && kind == EVENT_BRANCH_MISSES && !listed) {
        *code = 0x7f89; /* erratum AAJ80: mispredicts executed, which overcounts */
        return true;
    }
    return listed;
}

static const struct raw_event *for_this_core(const struct event_spec *spec, uint32_t core_id)
{
    uint32_t core_type = core_id >> CORE_TYPE_SHIFT << CORE_TYPE_SHIFT;

    for (const struct raw_event *raw = spec->raw; raw < spec->raw + spec->raw_count; raw++)
        if (!raw->core_id || raw->core_id == core_id || raw->core_id == core_type)
            return raw;
    return NULL;
}

/* The emulated PMU knows instructions and cycles. On it anything else would read as zero. */
static bool is_emulated(uint64_t select, const struct cpu_description *cpu)
{
    const uint16_t *codes = cpu->vendor == CPU_VENDOR_AMD ? amd_codes : intel_codes;

    select &= ~SELECT_RINGS;
    return select == codes[EVENT_CYCLES] || select == codes[EVENT_INSTRUCTIONS] ||
           (cpu->vendor != CPU_VENDOR_AMD &&
            (select == FIXED_ONLY(0) || select == FIXED_ONLY(1) || select == FIXED_ONLY(2)));
}

enum event_error event_encode(const struct event_spec *spec, const struct cpu_description *cpu,
                              struct event_encoding *encoding)
{
    const struct raw_event *raw = for_this_core(spec, cpu->core_id);
    bool on_general = true;

    *encoding = (struct event_encoding){0};
    if (spec->kind == EVENT_TIME || cpu->kind == PMU_NONE)
        return EVENT_NOT_ON_THIS_CPU;
    if (!raw)
        return cpu->flags & CPU_IS_HYBRID ? EVENT_NOT_ON_THIS_CORE : EVENT_NOT_ON_THIS_CPU;

    uint64_t select = raw->encoding.select;
    if (spec->kind != EVENT_RAW)
        on_general = generic_code(spec->kind, cpu, &select);
    if (spec->modifiers & SELECT_CMASK)
        select &= ~SELECT_CMASK;
    select |= spec->modifiers;
    if (select & ~cpu->select_allowed)
        return EVENT_RESERVED_BITS;

    /* The vendor's own list is exact where the built-in constraints are merely safe. */
    uint64_t counters = raw->encoding.counters;
    if (!counters && on_general)
        counters = general_counters(select, cpu);
    counters = (counters & COUNTERS_GENERAL) | fixed_counters(select, cpu);
    *encoding = (struct event_encoding){select, counters & cpu->counters};

    if ((cpu->flags & CPU_PMU_IS_EMULATED) && !is_emulated(select, cpu))
        return EVENT_NOT_EMULATED;
    return encoding->counters ? EVENT_OK : EVENT_NOT_ON_THIS_CPU;
}

bool event_available(enum event_kind kind, const struct cpu_description *cpu)
{
    struct event_spec spec = {.kind = kind, .modifiers = SELECT_RINGS, .raw_count = 1};
    struct event_encoding encoding;

    return event_encode(&spec, cpu, &encoding) == EVENT_OK;
}
