#include "host/util/map.h"

#include "host/util/hash.h"
#include "host/util/memory.h"

enum {
    FIRST_BUCKET_COUNT = 16
};

/* The bucket that holds `key`, or the empty one where it belongs. */
static uint32_t *find_bucket(const struct map *map, uint64_t key)
{
    size_t mask = map->bucket_count - 1;

    for (size_t at = hash_mix(0, key) & mask;; at = (at + 1) & mask) {
        uint32_t *bucket = &map->buckets[at];

        if (!*bucket || map->entries[*bucket - 1].key == key)
            return bucket;
    }
}

static void grow(struct map *map)
{
    map->bucket_count = MAX(2 * map->bucket_count, (size_t)FIRST_BUCKET_COUNT);
    map->entries = xrealloc(map->entries, map->bucket_count / 2 * sizeof(*map->entries));
    free(map->buckets);
    map->buckets = xcalloc(map->bucket_count, sizeof(*map->buckets));
    for (size_t i = 0; i < map->count; i++)
        *find_bucket(map, map->entries[i].key) = (uint32_t)i + 1;
}

uint64_t *map_slot(struct map *map, uint64_t key)
{
    if (map->count == map->bucket_count / 2)
        grow(map);

    uint32_t *bucket = find_bucket(map, key);
    if (!*bucket) {
        map->entries[map->count++] = (struct map_entry){.key = key};
        *bucket = (uint32_t)map->count;
    }
    return &map->entries[*bucket - 1].value;
}

uint64_t map_get(const struct map *map, uint64_t key)
{
    uint32_t found = map->count ? *find_bucket(map, key) : 0;

    return found ? map->entries[found - 1].value : 0;
}

void map_free(struct map *map)
{
    free(map->entries);
    free(map->buckets);
    *map = (struct map){0};
}
