/* Every value is a string, as in FreeBSD's output. */
#include <inttypes.h>

#include "host/log/fields.h"
#include "host/log/printer.h"
#include "host/util/escape.h"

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

static void print_field(struct output *out, const struct pmclog_header *record,
                        const struct field *field)
{
    const char *at = (const char *)record + field->offset;
    struct field_text text;
    uint64_t value = 0;

    output_printf(out, ", \"%s\": ", field->key);
    if (field->form == TEXT) {
        output_json_string(out,
                           record_text(&text, record, at, field->size ? field->size : SIZE_MAX));
        return;
    }
    memcpy(&value, at, field->form == HEX64 || field->form == SIGNED64 ? 8 : 4);
    if (field->form == HEX32 || field->form == HEX64)
        output_printf(out, "\"0x%0*" PRIx64 "\"", field->form == HEX32 ? 8 : 16, value);
    else
        output_printf(out, "\"%" PRId64 "\"",
                      field->form == SIGNED32 ? (int32_t)value : (int64_t)value);
}

void print_record_json(struct printer *printer, const struct pmclog_header *record)
{
    const struct pmclog_callchain *sample = (const void *)record;
    struct output *out = printer->out;
    struct exec_fields exec;

    if (record->type == PMCLOG_INITIALIZE)
        printer->version = ((const struct pmclog_initialize *)record)->version;
    output_printf(out, "{\"type\": \"%s\", \"tsc\": \"%" PRId64 "\"", layouts[record->type].type,
                  (int64_t)record->tsc);
    for (const struct field *field = layouts[record->type].fields; field->key; field++)
        print_field(out, record, field);
    if (record->type == PMCLOG_EXEC) {
        record_exec(&exec, record, printer->version);
        output_text(out, ", \"pathname\": ");
        output_json_string(out, exec.path.text);
    }
    if (record->type == PMCLOG_CALLCHAIN) {
        output_text(out, ", \"cpuflags2\": \"0x00000000\", \"pc\": [ ");
        for (size_t i = 0; i < pmclog_frame_count(sample); i++)
            output_printf(out, "%s\"0x%016" PRIx64 "\"", i ? ", " : "", sample->frames[i]);
        output_char(out, ']');
    }
    output_text(out, "}\n");
}
