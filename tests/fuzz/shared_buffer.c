/* The shared buffer, also while its writer scribbles over it. */
#include "format/shared_buffer.h"
#include "tests/fuzz/fuzz.h"

enum {
    BUFFER_BYTES = 7680, /* just what the geometry below takes */
    READS = 60
};

/* Samples go to the CPU that they name, and other records to the journal. */
static void deal_record(void *context, const void *bytes)
{
    struct shared_header *buffer = context;
    const struct pmclog_callchain *record = bytes;
    const bool is_sample = record->header.type == PMCLOG_CALLCHAIN;
    const uint32_t cpu = is_sample ? record->cpuflags >> PMCLOG_SAMPLE_CPU_SHIFT & 1 : 0;
    struct shared_ring *ring = is_sample ? &buffer->rings[cpu] : &buffer->journal;
    const uint64_t offset = is_sample ? shared_ring_offset(&buffer->geometry, cpu)
                                      : shared_journal_offset(&buffer->geometry);

    if (ring->head + record->header.length > SHARED_MIN_RING)
        return;
    if (is_sample && (record->cpuflags & PMCLOG_SAMPLE_CUT))
        ring->unfinished = ring->head + SHARED_HELD;
    memcpy((uint8_t *)buffer + offset + ring->head, bytes, record->header.length);
    ring->head += record->header.length;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct shared_header *buffer = xcalloc(1, BUFFER_BYTES);
    uint64_t words[PMCLOG_MAX_RECORD / 8];
    struct pmclog_header *record = (struct pmclog_header *)words;
    struct shared_reader reader = {0};
    const size_t writer_goes_at = size ? data[size / 2] : 0;
    struct shared_geometry geometry = {2, SHARED_MIN_RING, SHARED_MIN_RING, 512};

    /* Chance would never make a sound buffer, so the input's records are dealt into one. */
    *buffer = (struct shared_header){SHARED_MAGIC, SHARED_VERSION, .geometry = geometry};
    split_log(data, size, deal_record, buffer);
    if (size >= sizeof geometry && data[0] == 0xFF)
        memcpy(&buffer->geometry, data + size - sizeof geometry, sizeof geometry);
    if (shared_reader_open(&reader, buffer, BUFFER_BYTES) == SHARED_OK) {
        for (size_t i = 0; i < READS; i++) {
            reader.writer_gone = i >= writer_goes_at;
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
