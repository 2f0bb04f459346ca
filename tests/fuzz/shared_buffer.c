/* The shared buffer, also while its writer scribbles over it. */
#include "format/shared_buffer.h"
#include "tests/fuzz/fuzz.h"

enum {
    BUFFER_BYTES = 16 * 1024,
    READS = 200
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct shared_header *buffer = xcalloc(1, BUFFER_BYTES);
    uint64_t words[PMCLOG_MAX_RECORD / 8];
    struct pmclog_header *record = (struct pmclog_header *)words;
    struct shared_reader reader = {0};

    memcpy(buffer, data, MIN(size, (size_t)BUFFER_BYTES));
    buffer->magic = SHARED_MAGIC;
    buffer->version = SHARED_VERSION;
    if (shared_reader_open(&reader, buffer, BUFFER_BYTES) == SHARED_OK) {
        for (size_t i = 0; i < READS; i++) {
            if (shared_reader_next(&reader, record) == SHARED_OK)
                require(pmclog_header_is_sound(record));
            if (3 * i + 3 <= size) {
                const uint8_t *scribble = data + size - 3 * i - 3;

                ((uint8_t *)buffer)[(scribble[0] << 8 | scribble[1]) % BUFFER_BYTES] = scribble[2];
            }
        }
        for (size_t i = 0; i < READS && shared_reader_salvage(&reader, record); i++)
            require(pmclog_header_is_sound(record));
    }
    free(buffer);
    return 0;
}
