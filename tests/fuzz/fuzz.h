/* What every fuzz target shares. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "format/pmclog.h"
#include "host/log/splitter.h"
#include "host/util/memory.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool condition)
{
    if (!condition)
        abort();
}

static inline void split_log(const uint8_t *data, size_t size,
                             void (*take)(void *context, const void *record), void *context)
{
    struct log_splitter *splitter = log_splitter_new();

    for (size_t count = 1, room; count; data += count, size -= count) {
        void *space = log_splitter_space(splitter, &room);

        count = MIN(room, size);
        memcpy(space, data, count);
        log_splitter_add(splitter, count);
        for (const void *record; (record = log_splitter_next(splitter));) {
            require(pmclog_header_is_sound(record));
            take(context, record);
        }
    }
    log_splitter_free(splitter);
}

#endif
