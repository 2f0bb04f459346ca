/* Records as text, in pmcstat's layout, or as JSON, in that of pmc filter -j. */
#ifndef HOST_LOG_PRINTER_H
#define HOST_LOG_PRINTER_H

#include "format/pmclog.h"
#include "host/util/output.h"

struct printer {
    struct output *out;
    bool shows_extensions; /* otherwise they are the user data that stock readers see */
    uint32_t version;      /* of the log, once its first record has been printed */
};

/* The record's header is sound. */
void print_record(struct printer *printer, const struct pmclog_header *record);
void print_record_json(struct printer *printer, const struct pmclog_header *record);

#endif
