/* Lays out the buffer that holds the journal and each CPU's ring. */
#ifndef AGENT_LOG_BUFFER_H
#define AGENT_LOG_BUFFER_H

#include "format/shared_buffer.h"

struct buffer {
    struct shared_header *header;
    struct shared_geometry geometry; /* our own copy, as others can write to the header */
};

/* The greatest power of two that is at most `size`, within limits that are powers of two. */
uint32_t power_of_two_within(uint64_t size, uint32_t least, uint32_t most);

/*
 * Chooses the largest rings that fit in `size` bytes, unless `ring_size` is given. Returns the
 * bytes needed, which are more than `size` if even the smallest do not fit.
 */
uint64_t buffer_plan(struct buffer *buffer, uint64_t size, uint32_t cpu_count, uint32_t ring_size);

/* Makes an empty buffer of that plan at `memory`. A reader of an earlier one sees a reboot. */
void buffer_format(struct buffer *buffer, void *memory);

#endif
