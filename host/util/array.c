#include "host/util/array.h"

#include <stdint.h>

enum {
    FIRST_CAPACITY = 8
};

void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    if (wanted > SIZE_MAX / 2 / item_size)
        xmalloc_failed(SIZE_MAX);
    *capacity = MAX(MAX(wanted, 2 * *capacity), (size_t)FIRST_CAPACITY);
    return xrealloc(items, *capacity * item_size);
}
