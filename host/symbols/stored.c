#include "host/symbols/stored.h"

#include <search.h>

#include "host/util/memory.h"

/* Ranges that overlap are equal. */
static int by_range(const void *left_item, const void *right_item)
{
    const struct image_function *left = left_item, *right = right_item;

    return (left->start >= right->end) - (left->end <= right->start);
}

static void *tree_of(const struct stored_names *stored, uint64_t identity)
{
    return identity ? (void *)(uintptr_t)map_get(&stored->trees, identity) : NULL;
}

void stored_add(struct stored_names *stored, uint64_t identity, struct image_function function)
{
    struct image_function *copy = xmalloc(sizeof(*copy));
    uint64_t *slot = map_slot(&stored->trees, identity);
    void *tree = (void *)(uintptr_t)*slot;

    *copy = function;

    struct image_function *const *kept = tsearch(copy, &tree, by_range);

    if (!kept)
        xmalloc_failed(0);
    if (*kept != copy)
        free(copy);
    *slot = (uintptr_t)tree;
}

bool stored_has_any(const struct stored_names *stored, uint64_t identity)
{
    return tree_of(stored, identity);
}

const struct image_function *stored_find(const struct stored_names *stored, uint64_t identity,
                                         uint64_t address)
{
    void *tree = tree_of(stored, identity);
    const struct image_function *const *found =
        tfind(&(struct image_function){address, address + 1, NULL}, &tree, by_range);

    return found ? *found : NULL;
}

void stored_free(struct stored_names *stored)
{
    map_each (entry, &stored->trees)
        tdestroy((void *)(uintptr_t)entry->value, free);
    map_free(&stored->trees);
}
