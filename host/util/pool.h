/* Many small copies that never move and are freed together. All zeros is an empty pool. */
#ifndef HOST_UTIL_POOL_H
#define HOST_UTIL_POOL_H

#include <stddef.h>

struct pool {
    struct obstack *storage;
};

/* The copy is aligned to 8, and followed by a NUL. */
void *pool_copy(struct pool *pool, const void *bytes, size_t size);

void pool_free(struct pool *pool);

#endif
