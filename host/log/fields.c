#include "host/log/fields.h"

#include <ctype.h>
#include <stdio.h>

#include "host/util/memory.h"

enum {
    EVENT_TSC = 0x1000,
    FIRST_INTEL_TYPE = 0x87,
};

const char *record_text(struct field_text *field, const struct pmclog_header *record,
                        const char *start, size_t size)
{
    size_t offset = (size_t)(start - (const char *)record);
    size_t room = offset < record->length ? record->length - offset : 0;
    size_t length = strnlen(start, MIN(MIN(size, room), sizeof(field->text) - 1));

    memcpy(field->text, start, length);
    field->text[length] = '\0';
    return field->text;
}

static bool is_printable(const char *text)
{
    const char *next = text;

    while (*next >= ' ' &&
           *next <= '~') /* NOLINT(clang-analyzer-core.UndefinedBinaryOperatorResult) */
        next++;
    return next > text && !*next;
}

const char *record_event_name(struct field_text *field, const struct pmclog_header *record)
{
    const struct pmclog_allocate_named *named = (const void *)record;
    struct field_text later;

    if (record->type == PMCLOG_ALLOCATE) {
        snprintf(field->text, sizeof(field->text), named->event == EVENT_TSC ? "TSC" : "event-%u",
                 named->event);
        return field->text;
    }

    /* FreeBSD 12.1's kernel puts the period where the name belongs, and the name after it. */
    RECORD_NAME(field, named);
    record_text(&later, record, named->name + 8, sizeof(named->name));
    if (is_printable(later.text) && strlen(field->text) < 8 &&
        (!is_printable(field->text) || record->length > sizeof(*named)))
        *field = later;
    return field->text;
}

void record_exec(struct exec_fields *exec, const struct pmclog_header *record, uint32_t version)
{
    const struct pmclog_exec_9 *old = (const void *)record;
    const struct pmclog_exec *new = (const void *)record;
    bool is_new = version >= PMCLOG_VERSION_10 && record->length >= sizeof(*new);

    exec->pid = old->pid;
    exec->pmcid = old->pmcid;
    exec->base = old->entry;
    exec->slide = is_new ? new->slide : 0;
    record_text(&exec->path, record, is_new ? new->path : old->path, PMCLOG_MAX_PATH);
}

const char *cpu_type_name(uint32_t type)
{
    static const char *const intel[] = {
        "INTEL_CORE",           "INTEL_CORE2",          "INTEL_CORE2EXTREME",
        "INTEL_ATOM",           "INTEL_COREI7",         "INTEL_WESTMERE",
        "INTEL_SANDYBRIDGE",    "INTEL_IVYBRIDGE",      "INTEL_SANDYBRIDGE_XEON",
        "INTEL_IVYBRIDGE_XEON", "INTEL_HASWELL",        "INTEL_ATOM_SILVERMONT",
        "INTEL_NEHALEM_EX",     "INTEL_WESTMERE_EX",    "INTEL_HASWELL_XEON",
        "INTEL_BROADWELL",      "INTEL_BROADWELL_XEON", "INTEL_SKYLAKE",
        "INTEL_SKYLAKE_XEON",   "INTEL_ATOM_GOLDMONT",  "INTEL_ICELAKE",
        "INTEL_ICELAKE_XEON",   "INTEL_ALDERLAKE",      "INTEL_ATOM_GOLDMONT_P",
        "INTEL_ATOM_TREMONT",   "INTEL_EMERALD_RAPIDS", "INTEL_ALDERLAKEN",
        "INTEL_GRANITE_RAPIDS", "INTEL_METEOR_LAKE",    "INTEL_SAPPHIRE_RAPIDS",
    };

    if (type - FIRST_INTEL_TYPE < ARRAY_SIZE(intel))
        return intel[type - FIRST_INTEL_TYPE];
    return type == PMCLOG_CPU_AMD_K8 ? "AMD_K8" : type == PMCLOG_CPU_GENERIC ? "GENERIC" : "(null)";
}
