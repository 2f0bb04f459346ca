/* The writer's side of a CPU's ring. */
#ifndef AGENT_RING_H
#define AGENT_RING_H

#include "agent/cpu.h"

static inline void *ring_at(const struct cpu *cpu, uint32_t position)
{
    return cpu->ring_data + (position & cpu->ring_mask);
}

static inline uint32_t ring_unread(const struct cpu *cpu)
{
    return cpu->ring->head - __atomic_load_n(&cpu->ring->tail, __ATOMIC_ACQUIRE);
}

/* Whether the longest sample fits after so many more bytes. */
static inline bool ring_has_room(const struct cpu *cpu, uint32_t extra)
{
    return (uint64_t)ring_unread(cpu) + extra <= cpu->ring_limit;
}

/* Hands the record at the ring's head to the reader. */
static inline void ring_publish(struct cpu *cpu, struct pmclog_header *record, uint32_t length)
{
    record->spare = *(const volatile uint32_t *)cpu->stamp;
    __atomic_store_n(&cpu->ring->head, cpu->ring->head + length, __ATOMIC_RELEASE);
}

#endif
