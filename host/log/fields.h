/* The text fields of records, which need not end in a NUL. */
#ifndef HOST_LOG_FIELDS_H
#define HOST_LOG_FIELDS_H

#include "format/pmclog.h"

struct field_text {
    char text[PMCLOG_MAX_PATH + 1];
};

/* From `start`, within the record, for at most `size` bytes. Returns `field->text`. */
const char *record_text(struct field_text *field, const struct pmclog_header *record,
                        const char *start, size_t size);

#define RECORD_PATH(field, record)                                                                 \
    record_text(field, &(record)->header, (record)->path, PMCLOG_MAX_PATH)
#define RECORD_NAME(field, record)                                                                 \
    record_text(field, &(record)->header, (record)->name, sizeof((record)->name))

/* The event of either kind of allocate record. */
const char *record_event_name(struct field_text *field, const struct pmclog_header *record);

/* An exec record of either version. */
struct exec_fields {
    int32_t pid;
    uint32_t pmcid;
    uint64_t base, slide; /* in version 9.3, the entry address and 0 */
    struct field_text path;
};

void record_exec(struct exec_fields *exec, const struct pmclog_header *record, uint32_t version);

/* FreeBSD's name for the CPU type of an initialize record, or "(null)". */
const char *cpu_type_name(uint32_t type);

#endif
