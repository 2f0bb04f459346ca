/*
 * usage: check_events PROFILE LIBPFM_PMU < NAMES
 * Compares our encoding of each event name with libpfm4's. Vendor names need $PMCKIT_EVENTS.
 */
#include <inttypes.h>
#include <perfmon/pfmlib.h>
#include <stdio.h>

#include "format/event_spec.h"
#include "host/events/events.h"
#include "host/util/memory.h"

static bool encode_ours(const char *name, const struct event_target *target, uint64_t *select)
{
    struct event_list list = {0};
    struct event_encoding encoding = {0};
    struct event_spec spec;
    const bool known =
        events_resolve(&list, name, target, &(struct error){0}) &&
        event_spec_parse(&spec, list.spellings[0], strlen(list.spellings[0])) == EVENT_OK &&
        event_encode(&spec, target->cpus, &encoding) == EVENT_OK;

    event_list_free(&list);
    *select = encoding.select;
    return known;
}

static bool encode_theirs(const char *name, uint64_t *select)
{
    uint64_t codes[4] = {0};
    pfm_pmu_encode_arg_t argument = {
        .codes = codes, .count = ARRAY_SIZE(codes), .size = sizeof argument};
    const bool known =
        pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_NONE, &argument) == PFM_SUCCESS;

    *select = codes[0] & ~(SELECT_INT | SELECT_ENABLE);
    return known;
}

int main(int argc, char **argv)
{
    struct cpu_description cpus[EVENT_CORE_TYPES];
    unsigned compared = 0, different = 0;
    char name[256];

    if (argc != 3 || !events_describe_pmu(argv[1], cpus) ||
        setenv("LIBPFM_FORCE_PMU", argv[2], 1) != 0 || pfm_initialize() != PFM_SUCCESS)
        return 2;

    /* As the real CPU would be, with its caches and branches. */
    cpus[0].flags &= (uint8_t)~CPU_PMU_IS_EMULATED;
    while (fgets(name, sizeof name, stdin)) {
        uint64_t ours, theirs;

        name[strcspn(name, " \n")] = '\0';
        if (!encode_theirs(name, &theirs) ||
            !encode_ours(name, &(struct event_target){cpus, 1, NULL}, &ours))
            continue;
        compared++;
        different += ours != theirs;
        if (ours != theirs)
            printf("%s: ours 0x%" PRIx64 ", libpfm4's 0x%" PRIx64 "\n", name, ours, theirs);
    }
    printf("compared %u different %u\n", compared, different);
    return 0;
}
