#include "agent/log/buffer.h"

enum {
    LARGEST_JOURNAL = 4 << 20,
    FEWEST_FRAMES = 64,
};

uint32_t power_of_two_within(uint64_t size, uint32_t least, uint32_t most)
{
    while (least < most && least * UINT64_C(2) <= size)
        least *= 2;
    return least;
}

uint64_t buffer_plan(struct buffer *buffer, uint64_t size, uint32_t cpu_count, uint32_t ring_size)
{
    struct shared_geometry *geometry = &buffer->geometry;

    geometry->cpu_count = cpu_count;
    geometry->journal_size = power_of_two_within(size / 8, SHARED_MIN_RING, LARGEST_JOURNAL);
    geometry->ring_size =
        ring_size ? ring_size
                  : power_of_two_within(size / cpu_count, SHARED_MIN_RING, SHARED_MAX_RING);
    for (;; geometry->ring_size /= 2) {
        const uint32_t frames =
            power_of_two_within(geometry->ring_size / 64, FEWEST_FRAMES, PMCLOG_MAX_FRAMES);

        geometry->slack = (uint32_t)sizeof(struct pmclog_callchain) + 8 * frames;

        const uint64_t needed = shared_buffer_size(geometry);

        if (needed <= size || ring_size || geometry->ring_size == SHARED_MIN_RING)
            return needed;
    }
}

void buffer_format(struct buffer *buffer, void *memory)
{
    struct shared_header *header = buffer->header = memory;
    const uint32_t boot = header->magic == SHARED_MAGIC ? header->boot + 1 : 1;

    __atomic_store_n(&header->magic, 0, __ATOMIC_SEQ_CST);
    __builtin_memset(header, 0, shared_journal_offset(&buffer->geometry));
    header->version = SHARED_VERSION;
    header->boot = boot;
    header->geometry = buffer->geometry;
    __atomic_store_n(&header->magic, SHARED_MAGIC, __ATOMIC_RELEASE);
}
