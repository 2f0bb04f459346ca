/*
 * A hash map from any uint64_t to uint64_t. All zeros is an empty one. A value of 0 reads as
 * "absent", so store an index plus 1.
 *
 *     *map_slot(&costs, address) += cost;
 *     map_each(entry, &costs)
 *         use(entry->key, entry->value);
 */
#ifndef HOST_UTIL_MAP_H
#define HOST_UTIL_MAP_H

#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t key;
    uint64_t value;
};

struct map {
    struct map_entry *entries; /* in the order they were added; may be sorted just before freeing */
    size_t count;
    uint32_t *buckets; /* an index into entries, plus 1 */
    size_t bucket_count;
};

/* The value of `key`, which is added with 0 if it is new. Valid until the next key is added. */
uint64_t *map_slot(struct map *map, uint64_t key);

/* The value of `key`, or 0. */
uint64_t map_get(const struct map *map, uint64_t key);

void map_free(struct map *map);

/* One key from two 32-bit halves. */
static inline uint64_t map_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `entry` is being declared */
#define map_each(entry, map)                                                                       \
    for (struct map_entry *entry = (map)->entries;                                                 \
         (map)->count && entry < (map)->entries + (map)->count; entry++)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
