/*
 * The records that still stand: a session's description, and the live images, threads and periods.
 * They are kept so that they can be sent again. It also queues records that wait for their turn.
 */
#ifndef FORMAT_CATALOG_H
#define FORMAT_CATALOG_H

#include "format/extension.h"
#include "format/image_record.h"

/* Whole records, end to end. One that no longer stands has a spare word of 1. */
struct catalog {
    uint8_t *bytes;
    uint32_t capacity;
    uint32_t used;
    uint32_t sent; /* records from here on are kept whether they stand or not */
};

/* Appends any record, and retires those that it replaces or ends. False if there is no room. */
bool catalog_queue(struct catalog *catalog, const struct pmclog_header *record);

/* The same, but keeps the record only if it stands. */
bool catalog_update(struct catalog *catalog, const struct pmclog_header *record);

/* Gives up the room of the sent records that no longer stand. */
void catalog_compact(struct catalog *catalog);

/* The first standing record from `*offset` on, which moves past it; or NULL. */
const struct pmclog_header *catalog_next(const struct catalog *catalog, uint32_t *offset);

/* Whether a record that says the same still stands. */
bool catalog_holds(const struct catalog *catalog, const struct pmclog_header *record);

/* The standing image record that covers any of [start, end), or NULL. */
const struct pmclog_header *catalog_find_image(const struct catalog *catalog, uint64_t start,
                                               uint64_t end);

/* The payload of an image record, or NULL. Only its fixed fields are known to be there. */
static inline const struct image_record *image_of_record(const struct pmclog_header *record)
{
    return extension_payload(record, EXTENSION_IMAGE, offsetof(struct image_record, text));
}

/* The addresses whose meaning an image or map-out record changes. False for any other. */
bool record_remaps(const struct pmclog_header *record, uint64_t *start, uint64_t *end);

#endif
