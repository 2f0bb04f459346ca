/* The port for a program that links the agent, and declares its own code and stacks. */
#ifndef AGENT_BAREMETAL_PORT_H
#define AGENT_BAREMETAL_PORT_H

#include "agent/baremetal/space.h"
#include "agent/machine/machine.h"

struct library {
    struct machine machine;
    struct declared_space declared;
    uint32_t next_cpu;       /* the lock's */
    atomic_bool ready;       /* calls may be made */
    atomic_bool takes_nmis;  /* from the kernel's own handler */
    atomic_uint nmis_inside; /* of those, on all CPUs */
};

/* The calls of pmckit.h have no argument that could carry it. */
extern struct library library;

/* Sets the agent up, with no CPU attached. */
bool library_open(const struct pmckit_config *config, const struct setup_options *options,
                  struct message *why);

/* Returns this CPU, attached, or NULL. */
struct cpu *library_attach(struct pmckit_range stack, struct message *why);

/* For a kernel with its own handler. False if the NMI is not ours. */
bool library_handle_nmi(unsigned cpu, const struct pmckit_registers *registers);

#endif
