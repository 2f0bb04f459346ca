#include "vpmu/model/profiles.h"

/* PERF_CAPABILITIES: freeze in SMM (12) and full-width writes (13). No LBR and no PEBS. */
#define SMM_FREEZE 0x1000
#define FULL_WIDTH 0x2000

#define INTEL(leaves, eax, ecx)                                                                    \
    .vendor = VPMU_INTEL, .max_leaf = (leaves), .max_extended_leaf = 0x80000008,                   \
    .signature = (eax), .features = (ecx)
#define RECENT_INTEL(leaves, eax, ecx)                                                             \
    INTEL(leaves, eax, ecx), .extended_features = 0x121, .capabilities = SMM_FREEZE | FULL_WIDTH
#define AMD(leaves, extended_leaves, eax, ecx, extended_ecx)                                       \
    .vendor = VPMU_AMD, .max_leaf = (leaves), .max_extended_leaf = (extended_leaves),              \
    .signature = (eax), .features = (ecx), .extended_features = (extended_ecx)

const struct vpmu_profile vpmu_profiles[] = {
    {"yonah", "Intel Core Duo, version 1", INTEL(0xA, 0x000006E4, 0x0000C1A9),
     .perfmon = {0x07280201, 0, 0, 0}},
    {"core2", "Intel Core 2 (Conroe), version 2, no fixed counters shown",
     INTEL(0xA, 0x000006F6, 0x0000E3BD), .perfmon = {0x07280202, 0, 0, 0}},
    {"penryn", "Intel Core 2 (Penryn), version 2", INTEL(0xD, 0x0001067A, 0x0408E3FD),
     .capabilities = SMM_FREEZE, .perfmon = {0x07280202, 0, 0, 0x503}},
    {"nehalem", "Intel Nehalem, version 3", INTEL(0xB, 0x000106A4, 0x0098E3BD),
     .traits = VPMU_TRAIT_NEHALEM, .capabilities = SMM_FREEZE,
     .perfmon = {0x07300403, 0x40, 0, 0x603}},
    {"haswell", "Intel Haswell, version 3", RECENT_INTEL(0xD, 0x000306C3, 0x7FFAFBFF),
     .traits = VPMU_TRAIT_HASWELL, .perfmon = {0x07300403, 0, 0, 0x603}},
    {"broadwell", "Intel Broadwell, version 3", RECENT_INTEL(0x14, 0x000306D4, 0x7FFAFBBF),
     .traits = VPMU_TRAIT_BROADWELL, .perfmon = {0x07300403, 0, 0, 0x603}},
    {"skylake", "Intel Skylake, version 4", RECENT_INTEL(0x16, 0x000506E3, 0x7FFAFBBF),
     .perfmon = {0x07300404, 0, 0, 0x603}},
    {"icelake", "Intel Ice Lake server, version 5", RECENT_INTEL(0x1B, 0x000606A6, 0x7FFEFBFF),
     .traits = VPMU_TRAIT_LOW_COUNTERS, .perfmon = {0x08300805, 0, 0xF, 0x8604}},
    {"alderlake", "Intel Alder Lake, version 5, hybrid", RECENT_INTEL(0x20, 0x00090672, 0x7FFAFBFF),
     .traits = VPMU_TRAIT_LOW_COUNTERS, .perfmon = {0x07300605, 0, 7, 0x8603},
     .cores = {{.native_model = 0x40000001}, {.native_model = 0x20000001}}},
    {"alderlake-n", "Intel Alder Lake-N, version 5, E-cores only",
     RECENT_INTEL(0x20, 0x000B06E0, 0x7FFAFBBF), .perfmon = {0x07300605, 0, 7, 0x8603},
     .cores = {{.native_model = 0x20000001}}},
    {"meteorlake", "Intel Meteor Lake, version 5, hybrid, leaf 0x23",
     RECENT_INTEL(0x23, 0x000A06A4, 0x7FFAFBFF), .traits = VPMU_TRAIT_LOW_COUNTERS,
     .perfmon = {0x07300805, 0, 7, 0x8603},
     .cores = {{0x40000002, 0xB, 0, 0xFF, 0xF, 0xDFF}, {0x20000002, 0xB, 0, 0xFF, 0x7, 0x7F}}},
    {"lunarlake", "Intel Lunar Lake, version 6, hybrid, holes among the fixed counters",
     RECENT_INTEL(0x23, 0x000B06D1, 0x7FFAFBFF), .perfmon = {0x0D300806, 0x280, 7, 0x8603},
     .cores = {{0x40000003, 0xB, 3, 0x3FF, 0xF, 0x1DFF}, {0x20000003, 0xF, 3, 0xFF, 0x77, 0x1F7F}}},
    {"k10", "AMD K10, four legacy counters", AMD(5, 0x8000001B, 0x00100F42, 0x00802009, 0x37FF)},
    {"bulldozer", "AMD family 0x15, cycles on three of six counters",
     AMD(0xD, 0x8000001E, 0x00600F12, 0x1E98220B, 0x01C9BFFF), .traits = VPMU_TRAIT_LOW_COUNTERS},
    {"zen2", "AMD Zen 2, PerfCtrExtCore",
     AMD(0x10, 0x80000020, 0x00830F10, 0x7EF8320B, 0x75C237FF)},
    {"zen4", "AMD Zen 4, PerfMonV2", AMD(0x10, 0x80000028, 0x00A60F12, 0x7EF8320B, 0x75C237FF),
     .perfmon = {3, 0x00084106, 3, 0}},
    {"zen5", "AMD Zen 5, PerfMonV2", AMD(0x10, 0x80000028, 0x00B40F40, 0x7ED8320B, 0x75C237FF),
     .perfmon = {7, 0x00084106, 3, 0}},
    {"kvm", "A KVM guest on Ice Lake, version 2", INTEL(0x1B, 0x000606A6, 0xFFFAB203),
     .traits = VPMU_TRAIT_KVM | VPMU_TRAIT_LOW_COUNTERS, .extended_features = 0x121,
     .capabilities = FULL_WIDTH, .perfmon = {0x08300802, 0, 0, 0x8603}},
    {"kvm-zen4", "A KVM guest on Zen 4, PerfMonV2",
     AMD(0x10, 0x80000022, 0x00A60F12, 0xFEF83203, 0x008003F7), .traits = VPMU_TRAIT_KVM,
     .perfmon = {1, 6, 0, 0}},
    {"kvm-nopmu", "A KVM guest on Ice Lake with no PMU", INTEL(0x1B, 0x000606A6, 0xFFFA3203),
     .traits = VPMU_TRAIT_KVM | VPMU_TRAIT_NO_PMU, .extended_features = 0x121},
    {"qemu64", "QEMU's default CPU, which claims to be AMD and has no PMU",
     AMD(0xD, 0x8000000A, 0x00060FB1, 0x80002001, 5), .traits = VPMU_TRAIT_NO_PMU},
};

const size_t vpmu_profile_count = sizeof vpmu_profiles / sizeof vpmu_profiles[0];

const char *const vpmu_switch_names[VPMU_SWITCH_COUNT] = {
    "absent-faults",
    "absent-reads-zero",
    "never-counts",
    "never-interrupts",
    "global-starts-clear",
    "starts-dirty",
    "firmware-counters",
    "status-needs-int",
    "guest-masks-lvtpc",
    "spurious-unmask",
    "status-blocks-pmi",
    "skid",
    "long-skid",
    "late-nmi",
    "twin-nmi",
    "foreign-nmis",
    "x2apic",
    "apic-disabled",
    "no-full-width",
    "hypervisor",
};

/* What follows `prefix` in `text`, in any letter case, or NULL. */
static const char *after(const char *text, const char *prefix)
{
    for (; *prefix; text++, prefix++) {
        const int letter = *text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text;
        if (letter != *prefix)
            return NULL;
    }
    return text;
}

static bool ends_word(const char *text)
{
    return text && (*text == ',' || *text == '\0');
}

static const struct vpmu_profile *leading_profile(const char *text)
{
    for (size_t i = 0; i < vpmu_profile_count; i++)
        if (ends_word(after(text, vpmu_profiles[i].name)))
            return &vpmu_profiles[i];
    return NULL;
}

const struct vpmu_profile *vpmu_profile_find(const char *name)
{
    const struct vpmu_profile *profile = leading_profile(name);
    return profile && *after(name, profile->name) == '\0' ? profile : NULL;
}

static bool parse_seed(uint64_t *seed, const char *digits)
{
    if (!digits || ends_word(digits))
        return false;
    for (*seed = 0; !ends_word(digits); digits++) {
        if (*digits < '0' || *digits > '9' || __builtin_mul_overflow(*seed, 10, seed) ||
            __builtin_add_overflow(*seed, *digits - '0', seed))
            return false;
    }
    return true;
}

static bool parse_option(struct vpmu_config *config, const char *word)
{
    for (unsigned bit = 0; bit < VPMU_SWITCH_COUNT; bit++) {
        if (ends_word(after(word, vpmu_switch_names[bit]))) {
            config->switches |= 1u << bit;
            return true;
        }
    }
    return parse_seed(&config->seed, after(word, "seed="));
}

const char *vpmu_config_parse(struct vpmu_config *config, const char *text)
{
    *config = (struct vpmu_config){.profile = leading_profile(text)};
    if (!config->profile)
        return text;
    for (; *text; text++)
        if (*text == ',' && !parse_option(config, text + 1))
            return text + 1;
    return NULL;
}
