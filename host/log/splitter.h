/*
 * Cuts a stream of bytes into whole pmclog records, and finds the next record after damage.
 * Each record it gives has a known type and is long enough for that type's fixed fields.
 * Samples come as they were taken: what host/profile/evening.h did for stock readers is undone.
 */
#ifndef HOST_LOG_SPLITTER_H
#define HOST_LOG_SPLITTER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What could not be read as records. */
struct log_damage {
    uint64_t places;        /* separate stretches that were skipped */
    uint64_t skipped_bytes; /* their total size */
    uint64_t first_offset;  /* where the first one begins */
    uint32_t excess_length; /* of the record there, if it is only too long; else 0 */
    uint64_t cut_bytes;     /* an unfinished record at the end of the stream */
};

struct log_splitter;

struct log_splitter *log_splitter_new(void);
void log_splitter_free(struct log_splitter *splitter);

/* Where to put more bytes, once log_splitter_next() has returned NULL. Sets *room above 0. */
void *log_splitter_space(struct log_splitter *splitter, size_t *room);

/* Says that `count` bytes were put there. A count of 0 means that the stream has ended. */
void log_splitter_add(struct log_splitter *splitter, size_t count);

/* How many of the bytes that were added follow the latest record. */
size_t log_splitter_unread(const struct log_splitter *splitter);

/* The next record, at any alignment and valid until the next call; NULL if it needs more bytes. */
const void *log_splitter_next(struct log_splitter *splitter);

const struct log_damage *log_splitter_damage(const struct log_splitter *splitter);

/* For a reader to which some of the damage does not matter. */
void log_splitter_set_damage(struct log_splitter *splitter, const struct log_damage *damage);

#endif
