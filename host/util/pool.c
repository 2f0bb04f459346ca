#include "host/util/pool.h"

#include <obstack.h>
#include <stdint.h>

#include "host/util/memory.h"

/* glibc's macros mix signs, and align a pointer by adding it to null. */
#pragma GCC diagnostic ignored "-Wsign-conversion"
#define USES_OBSTACK __attribute__((no_sanitize("pointer-overflow")))

enum {
    CHUNK_BYTES = 64 * 1024
};

USES_OBSTACK void *pool_copy(struct pool *pool, const void *bytes, size_t size)
{
    if (!pool->storage) {
        pool->storage = xmalloc(sizeof(*pool->storage));
        obstack_specify_allocation(pool->storage, CHUNK_BYTES, sizeof(uint64_t), xmalloc, free);
    }
    return obstack_copy0(pool->storage, bytes, (int)size);
}

USES_OBSTACK void pool_free(struct pool *pool)
{
    if (pool->storage)
        obstack_free(pool->storage, NULL);
    free(pool->storage);
    pool->storage = NULL;
}
