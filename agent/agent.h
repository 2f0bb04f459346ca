/* The agent as a whole: its memory, its buffer, its link and its lock. Ports start here. */
#ifndef AGENT_AGENT_H
#define AGENT_AGENT_H

#include "agent/cpu.h"
#include "drivers/link/serial.h"

struct agent_setup {
    void *memory; /* for everything but a shared buffer */
    size_t memory_size;
    void *buffer; /* that the host reads; NULL takes one from `memory` */
    uint64_t buffer_size;
    uint32_t ring_size; /* 0 for as much as fits */
    uint32_t cpu_count;

    struct serial_settings *serial; /* NULL if someone else reads the buffer */
    const struct unwind_space *space;
    uintptr_t mmio_offset;
    uint64_t hpet_address;
    uint64_t tsc_hz; /* 0 if unknown */
    int64_t wall_seconds;
    uint16_t writer_flags; /* enum writer_flags */
    bool holds_new_code;   /* the port looks for images in its poll, and calls agent_release_held */
};

struct agent {
    struct agent_setup setup;
    uint64_t tsc_hz; /* a guess on the high side if the true rate is unknown */
    struct cpu *cpus[MAX_CPUS];
    struct shared_header *buffer;
    struct shared_geometry geometry; /* our own copy, as others can write to the buffer */

    const struct link_ops *link_ops;
    void *link;
    struct shared_reader reader; /* the link's */

    uint32_t removals; /* of images */
    uint32_t repeats_served;
    bool locked;
    bool backlog; /* the journal lacks records that samples depend on */
};

extern struct agent agent;

/* Lays out the memory and opens the link. No CPU is attached yet. */
bool agent_init(const struct agent_setup *setup, struct message *why);

/* Starts a session once its first records have left. Never call this in an NMI. */
bool agent_start(const struct session_options *options, struct message *why);

/* Ends any session, sends what is left, detaches this CPU and closes the link. */
void agent_shutdown(enum exit_reason reason, uint64_t status);

/* Interrupts stay off while the lock is held. Never call this in an NMI. */
uint64_t agent_lock(void);
void agent_unlock(uint64_t flags);

/* Serves the link, the control channel and the clock, if the lock is free. Safe anywhere. */
void agent_serve(uint32_t most_records, bool with_chores);

/* Waits for the link to send all that has been written. Never call this in an NMI. */
void agent_flush(void);

/* Announces an image, which replaces any that it overlaps. Both take the lock. */
void agent_add_image(const struct image_record *image);
void agent_remove_image(uint64_t start, uint64_t end);

/* Spends so much work on this CPU's postponed walks, unsampled. Never call it in an NMI. */
void agent_catch_up(struct cpu *cpu, int32_t work);

/* Every image that CPU 0's held samples may lie in has been announced. */
void agent_release_held(void);

static inline uint64_t agent_ticks(uint64_t milliseconds)
{
    return agent.tsc_hz / 1000 * milliseconds;
}

#endif
