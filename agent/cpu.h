/* One CPU's part of the agent. Unless a field says otherwise, only that CPU touches it. */
#ifndef AGENT_CPU_H
#define AGENT_CPU_H

#include "agent/pace.h"
#include "agent/postponed.h"
#include "arch/x86_64/nmi.h"
#include "arch/x86_64/unwind/unwind.h"
#include "format/shared_buffer.h"

enum cpu_request {
    REQUEST_NONE,
    REQUEST_START,
    REQUEST_STOP,
    REQUEST_READ,
};

/* A source as one CPU found it. */
struct cpu_source {
    const struct source_ops *ops;
    enum source_ability ability;
    uint64_t state[SOURCE_STATE_BYTES / 8];
};

struct cpu {
    struct nmi_context nmi;

    struct cpu_source *source; /* the one that gets the NMIs; never NULL */
    bool recording;            /* samples are wanted */
    bool active;               /* the source runs */
    bool configured;           /* for this session */
    bool attached, probed;

    struct shared_ring *ring;
    uint8_t *ring_data;
    uint32_t ring_mask;
    uint32_t ring_limit; /* the most bytes unread that leave room for a sample */
    uint32_t depth;
    uint32_t cpuflags;
    const uint32_t *stamp; /* what a record's spare word gets: see format/shared_buffer.h */
    uint64_t who; /* the pid, and the tid above it; one word, so an NMI sees both or neither */

    uint64_t chore_tsc;   /* anyone may set it to 0 */
    uint64_t forgive_tsc; /* until then, an NMI with no cause is taken to be a late one of ours */
    uint64_t leave_tsc;   /* when to stop unasked; 0 for never */
    uint64_t read_tsc;
    uint32_t request; /* enum cpu_request: set with the agent's lock held, cleared by this CPU */
    bool foreign_asserted;
    bool must_linger; /* the source said that an NMI may still come */

    /* Samples from `hold_from` on are SHARED_HELD. The port's poll sets `release_at`. */
    bool holding, may_release;
    uint32_t hold_from, release_at;
    uint64_t hold_tsc;

    struct postponed postponed;
    struct load load;
    struct pace paces[MAX_EVENTS];
    struct source_counter counters[MAX_EVENTS];
    uint64_t counts[MAX_EVENTS]; /* as of the last REQUEST_READ or stop */
    struct thread *thread;
    uint64_t counts_at_switch[MAX_EVENTS];

    struct source_platform platform;
    struct cpu_source pmu, timer;
    struct unwinder unwinder;
};

struct attachment {
    bool without_gate;         /* the kernel's own NMI handler calls cpu_handle_nmi */
    struct idt_gate *idt_copy; /* see nmi_install */
};

/* Takes this CPU's NMIs, probes its sources the first time, and joins a running session. */
bool cpu_attach(struct cpu *cpu, struct attachment attachment, struct message *why);

/* Puts back all that the agent changed on this CPU. */
void cpu_detach(struct cpu *cpu);

/* Why CPU 0 has no such source, or no samples from it. */
const char *cpu_source_obstacle(enum sample_source kind);

/* Has each attached CPU carry out a request, and waits. The caller holds the agent's lock. */
void cpus_request(enum cpu_request request);

/* Carries out a request on this CPU. */
void cpu_obey(struct cpu *cpu, enum cpu_request request);

/* This CPU, if it was ever attached. */
struct cpu *cpu_current(void);

/* sampler.c: returns false if the NMI is someone else's. */
bool cpu_handle_nmi(struct cpu *cpu, const struct nmi_frame *frame);

/* sampler.c: lets the held samples go, to be read once the journal has reached `position`. */
void cpu_release_samples(struct cpu *cpu, uint32_t position);

#endif
