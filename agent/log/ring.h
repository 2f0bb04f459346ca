/* The writer's side of one CPU's ring. format/shared_buffer.h describes the layout. */
#ifndef AGENT_LOG_RING_H
#define AGENT_LOG_RING_H

#include "format/shared_buffer.h"

struct ring {
    struct shared_ring *shared;
    uint8_t *data;
    uint32_t mask;
    uint32_t limit;        /* the most bytes unread that leave room for the longest sample */
    const uint32_t *stamp; /* what a record's spare word gets */
};

static inline uint32_t ring_head(const struct ring *ring)
{
    return ring->shared->head;
}

static inline uint32_t ring_tail(const struct ring *ring)
{
    return __atomic_load_n(&ring->shared->tail, __ATOMIC_ACQUIRE);
}

static inline uint32_t ring_unread(const struct ring *ring)
{
    const struct shared_ring *shared = ring->shared;
    const uint32_t tail = __atomic_load_n(&shared->tail, __ATOMIC_ACQUIRE);

    return shared->head - tail;
}

static inline void *ring_at(const struct ring *ring, uint32_t position)
{
    return ring->data + (position & ring->mask);
}

/* Whether the longest sample fits after so many more bytes. */
static inline bool ring_has_room(const struct ring *ring, uint32_t extra)
{
    return (uint64_t)ring_unread(ring) + extra <= ring->limit;
}

/* Hands the record at the ring's head to the reader. */
static inline void ring_publish(struct ring *ring, struct pmclog_header *record, uint32_t length)
{
    struct shared_ring *shared = ring->shared;

    record->spare = __atomic_load_n(ring->stamp, __ATOMIC_ACQUIRE);
    __atomic_store_n(&shared->head, shared->head + length, __ATOMIC_RELEASE);
}

/* Tells the reader where the first unfinished walk is: SHARED_HELD plus its position, or 0. */
static inline void ring_set_unfinished(struct ring *ring, uint32_t mark)
{
    __atomic_store_n(&ring->shared->unfinished, mark, __ATOMIC_RELEASE);
}

#endif
