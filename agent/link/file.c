#include "agent/link/file.h"

enum {
    CHUNK_BYTES = 256 * 1024
};

struct file_link {
    struct transport transport;
    struct shared_reader reader;
    bool is_emptying; /* the buffer, once it had filled up */
    bool has_failed;
    uint64_t chunk[CHUNK_BYTES / 8];
};

static void open(void *state, size_t size, const struct link_settings *settings,
                 const struct buffer *buffer, uint64_t tsc_hz)
{
    struct file_link *link = state;

    (void)size, (void)tsc_hz;
    link->transport = settings->transport;
    shared_reader_open(&link->reader, buffer->header, shared_buffer_size(&buffer->geometry));
}

static bool is_filling_up(const struct shared_reader *reader)
{
    bool full = shared_ring_is_half_full(&reader->buffer->journal, reader->geometry.journal_size);

    for (uint32_t cpu = 0; cpu < reader->geometry.cpu_count; cpu++)
        full |= shared_ring_is_half_full(&reader->buffer->rings[cpu], reader->geometry.ring_size);
    return full;
}

/* Writing disturbs what is measured, so it is put off until there is much to write. */
static bool store(void *state, bool all)
{
    struct file_link *link = state;
    const struct transport *transport = &link->transport;
    uint8_t *chunk = (uint8_t *)link->chunk;
    size_t size = 0;

    if (link->has_failed || !(all || link->is_emptying || is_filling_up(&link->reader)))
        return false;
    while (size <= CHUNK_BYTES - PMCLOG_MAX_RECORD &&
           shared_reader_next(&link->reader, (struct pmclog_header *)(chunk + size)) == SHARED_OK)
        size += ((const struct pmclog_header *)(chunk + size))->length;
    link->has_failed = size ? transport->ops->write(transport->state, chunk, size) != size
                            : !transport->ops->has_drained(transport->state);
    link->is_emptying = size > CHUNK_BYTES / 2;
    return all ? size : link->is_emptying;
}

const struct link_ops file_link_ops = {
    .least_memory = sizeof(struct file_link),
    .open = open,
    .store = store,
};
