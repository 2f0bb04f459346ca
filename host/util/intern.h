/*
 * Interning: each distinct string, or run of bytes such as a stack, is kept once and numbered from
 * 0 in order of arrival. All zeros is an empty table. A key is new if its id is the old `count`.
 */
#ifndef HOST_UTIL_INTERN_H
#define HOST_UTIL_INTERN_H

#include <stddef.h>
#include <stdint.h>

#include "host/util/pool.h"

#define INTERN_ABSENT UINT32_MAX

struct intern_item {
    const void *bytes; /* never moves; 8-byte aligned; followed by a NUL */
    uint32_t size;
    uint32_t hash;
};

struct intern {
    struct intern_item *items; /* by id */
    uint32_t count;
    struct intern_bucket *buckets;
    size_t bucket_count;
    struct pool storage;
};

uint32_t intern_bytes(struct intern *table, const void *bytes, size_t size);
uint32_t intern_string(struct intern *table, const char *text);

/* The id of these bytes, or INTERN_ABSENT. Adds nothing. */
uint32_t intern_find(const struct intern *table, const void *bytes, size_t size);

static inline const char *intern_text(const struct intern *table, uint32_t id)
{
    return table->items[id].bytes;
}

/* The table's own copy of `text`: equal strings give equal pointers. */
const char *intern_copy(struct intern *table, const char *text);

void intern_free(struct intern *table);

#endif
