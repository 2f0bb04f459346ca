#include "host/util/intern.h"

#include "host/util/hash.h"
#include "host/util/memory.h"

enum {
    FIRST_BUCKET_COUNT = 16,
};

/* The hash is repeated here so that a probe that misses touches no item. */
struct intern_bucket {
    uint32_t hash;
    uint32_t id_plus_one;
};

/* The bucket that holds `key`, or the empty one where it belongs. */
static struct intern_bucket *find_bucket(const struct intern *table, const struct intern_item *key)
{
    size_t mask = table->bucket_count - 1;

    for (size_t at = key->hash & mask;; at = (at + 1) & mask) {
        struct intern_bucket *bucket = &table->buckets[at];

        if (!bucket->id_plus_one)
            return bucket;
        if (bucket->hash != key->hash)
            continue;

        const struct intern_item *item = &table->items[bucket->id_plus_one - 1];
        if (item->size == key->size && memcmp(item->bytes, key->bytes, key->size) == 0)
            return bucket;
    }
}

static void grow(struct intern *table)
{
    table->bucket_count = MAX(2 * table->bucket_count, (size_t)FIRST_BUCKET_COUNT);
    table->items = xrealloc(table->items, table->bucket_count / 2 * sizeof(*table->items));
    free(table->buckets);
    table->buckets = xcalloc(table->bucket_count, sizeof(*table->buckets));
    for (uint32_t id = 0; id < table->count; id++) {
        const struct intern_item *item = &table->items[id];

        *find_bucket(table, item) = (struct intern_bucket){item->hash, id + 1};
    }
}

static struct intern_item make_key(const void *bytes, size_t size)
{
    return (struct intern_item){
        .bytes = size ? bytes : "",
        .size = (uint32_t)size,
        .hash = (uint32_t)hash_bytes(bytes, size),
    };
}

uint32_t intern_bytes(struct intern *table, const void *bytes, size_t size)
{
    if (table->count == table->bucket_count / 2)
        grow(table);

    struct intern_item key = make_key(bytes, size);
    struct intern_bucket *bucket = find_bucket(table, &key);
    if (!bucket->id_plus_one) {
        key.bytes = pool_copy(&table->storage, key.bytes, size);
        table->items[table->count++] = key;
        *bucket = (struct intern_bucket){key.hash, table->count};
    }
    return bucket->id_plus_one - 1;
}

uint32_t intern_string(struct intern *table, const char *text)
{
    return intern_bytes(table, text, strlen(text));
}

uint32_t intern_find(const struct intern *table, const void *bytes, size_t size)
{
    struct intern_item key = make_key(bytes, size);

    return table->count ? find_bucket(table, &key)->id_plus_one - 1 : INTERN_ABSENT;
}

const char *intern_copy(struct intern *table, const char *text)
{
    uint32_t id = intern_string(table, text);

    return intern_text(table, id);
}

void intern_free(struct intern *table)
{
    pool_free(&table->storage);
    free(table->items);
    free(table->buckets);
    *table = (struct intern){0};
}
