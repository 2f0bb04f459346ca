/* Every value is a string, as in FreeBSD's output. */
#include <inttypes.h>
#include <stdio.h>

#include "host/log/fields.h"
#include "host/log/printer.h"
#include "host/util/json.h"

enum form {
    END,
    HEX32,
    HEX64,
    SIGNED32,
    SIGNED64,
    TEXT,
};

struct field {
    const char *key;
    uint8_t offset, form, size; /* of a text; 0 runs to the record's end */
};

static const struct layout {
    const char *type;
    struct field fields[7];
} layouts[] = {
    [PMCLOG_CLOSE] = {"closelog", {{0}}},
    [PMCLOG_DROP] = {"dropnotify", {{0}}},
    [PMCLOG_INITIALIZE] = {"initialize",
                           {{"version", 16, HEX32, 0},
                            {"arch", 20, HEX32, 0},
                            {"cpuid", 48, TEXT, 64},
                            {"tsc_freq", 24, SIGNED64, 0},
                            {"sec", 32, SIGNED64, 0},
                            {"nsec", 40, SIGNED64, 0}}},
    [PMCLOG_ALLOCATE] = {"pmcallocate",
                         {{"pmcid", 16, HEX32, 0},
                          {"event", 20, HEX32, 0},
                          {"flags", 24, HEX32, 0},
                          {"rate", 32, SIGNED64, 0}}},
    [PMCLOG_ALLOCATE_NAMED] = {"pmcallocatedyn",
                               {{"pmcid", 16, HEX32, 0},
                                {"event", 20, SIGNED32, 0},
                                {"flags", 24, HEX32, 0},
                                {"evname", 32, TEXT, 64}}},
    [PMCLOG_ATTACH] = {"pmcattach",
                       {{"pmcid", 16, HEX32, 0},
                        {"pid", 20, SIGNED32, 0},
                        {"pathname", 24, TEXT, 0}}},
    [PMCLOG_DETACH] = {"pmcdetach", {{"pmcid", 16, HEX32, 0}, {"pid", 20, SIGNED32, 0}}},
    [PMCLOG_SWITCH] = {"proccsw",
                       {{"pmcid", 24, HEX32, 0},
                        {"pid", 28, SIGNED32, 0},
                        {"tid", 32, SIGNED32, 0},
                        {"value", 16, HEX64, 0}}},
    [PMCLOG_EXEC] = {"procexec",
                     {{"pmcid", 20, HEX32, 0}, {"pid", 16, SIGNED32, 0}, {"start", 24, HEX64, 0}}},
    [PMCLOG_PROCESS_EXIT] =
        {"procexit", {{"pmcid", 16, HEX32, 0}, {"pid", 20, SIGNED32, 0}, {"value", 24, HEX64, 0}}},
    [PMCLOG_FORK] = {"procfork", {{"oldpid", 16, SIGNED32, 0}, {"newpid", 20, SIGNED32, 0}}},
    [PMCLOG_SYSTEM_EXIT] = {"sysexit", {{"pid", 16, SIGNED32, 0}}},
    [PMCLOG_USER_DATA] = {"userdata", {{"userdata", 16, HEX32, 0}}},
    [PMCLOG_MAP_IN] =
        {"map_in", {{"pid", 16, SIGNED32, 0}, {"start", 24, HEX64, 0}, {"pathname", 32, TEXT, 0}}},
    [PMCLOG_MAP_OUT] = {"map_out",
                        {{"pid", 16, SIGNED32, 0}, {"start", 24, HEX64, 0}, {"end", 32, HEX64, 0}}},
    [PMCLOG_CALLCHAIN] = {"callchain",
                          {{"pmcid", 24, HEX32, 0},
                           {"pid", 16, SIGNED32, 0},
                           {"tid", 20, SIGNED32, 0},
                           {"cpuflags", 28, HEX32, 0}}},
    [PMCLOG_THREAD_CREATE] = {"thr_create",
                              {{"tid", 16, SIGNED32, 0},
                               {"pid", 20, SIGNED32, 0},
                               {"flags", 24, HEX32, 0},
                               {"tdname", 32, TEXT, 20}}},
    [PMCLOG_THREAD_EXIT] = {"thr_exit", {{"tid", 16, SIGNED32, 0}}},
    [PMCLOG_PROCESS_CREATE] = {"proc_create",
                               {{"pid", 16, SIGNED32, 0},
                                {"flags", 20, HEX32, 0},
                                {"pcomm", 24, TEXT, 20}}},
};

static void print_number(struct json *json, const char *key, enum form form, uint64_t value)
{
    char text[24];

    if (form == HEX32 || form == HEX64)
        snprintf(text, sizeof(text), "0x%0*" PRIx64, form == HEX32 ? 8 : 16, value);
    else
        snprintf(text, sizeof(text), "%" PRId64,
                 form == SIGNED32 ? (int32_t)value : (int64_t)value);
    json_text(json, key, text);
}

static void print_field(struct json *json, const struct pmclog_header *record,
                        const struct field *field)
{
    const char *at = (const char *)record + field->offset;
    struct field_text text;
    uint64_t value = 0;

    if (field->form == TEXT) {
        json_text(json, field->key,
                  record_text(&text, record, at, field->size ? field->size : SIZE_MAX));
        return;
    }
    memcpy(&value, at, field->form == HEX64 || field->form == SIGNED64 ? 8 : 4);
    print_number(json, field->key, field->form, value);
}

void print_record_json(struct printer *printer, const struct pmclog_header *record)
{
    const struct pmclog_callchain *sample = (const void *)record;
    struct json json = {.out = printer->out};
    struct exec_fields exec;

    if (record->type == PMCLOG_INITIALIZE)
        printer->version = ((const struct pmclog_initialize *)record)->version;
    json_open(&json, NULL, '{');
    json_text(&json, "type", layouts[record->type].type);
    print_number(&json, "tsc", SIGNED64, record->tsc);
    for (const struct field *field = layouts[record->type].fields; field->key; field++)
        print_field(&json, record, field);
    if (record->type == PMCLOG_EXEC) {
        record_exec(&exec, record, printer->version);
        json_text(&json, "pathname", exec.path.text);
    }
    if (record->type == PMCLOG_CALLCHAIN) {
        print_number(&json, "cpuflags2", HEX32, 0);
        json_open(&json, "pc", '[');
        json_gap(&json, " ");
        for (size_t i = 0; i < pmclog_frame_count(sample); i++)
            print_number(&json, NULL, HEX64, sample->frames[i]);
        json_close(&json, ']');
    }
    json_close(&json, '}');
    output_char(printer->out, '\n');
}
