/* All that the core asks of the machine and of the port. It touches no register itself. */
#ifndef AGENT_CORE_PORT_H
#define AGENT_CORE_PORT_H

#include <stddef.h>

#include "format/message.h"

struct agent;
struct cpu;

#define NO_HARDWARE_ID UINT32_MAX

/* What depends on the hardware. Those up to `allow_user_reads` may run in an NMI. */
struct machine_ops {
    uint64_t (*now)(void); /* in ticks of a clock that all CPUs share */

    /* Masks this CPU's ordinary interrupts. The result is for `restore_interrupts`. */
    uint64_t (*mask_interrupts)(void);
    void (*restore_interrupts)(uint64_t flags);

    /* The calling CPU's id, or NO_HARDWARE_ID. Neither needs the caller to be attached. */
    uint32_t (*hardware_id)(const struct agent *agent);
    void (*send_nmi)(const struct agent *agent, uint32_t hardware_id);

    /* Whether the chipset reports an error, for which it sends an NMI of its own. */
    bool (*has_system_error)(void);

    /* Until this NMI returns. */
    void (*allow_user_reads)(void);

    /* One turn of a loop that waits: for another CPU, or only for time to pass. */
    void (*yield)(void);
    void (*delay)(void);

    /* Each CPU's `machine` gets so many zeroed bytes. */
    size_t cpu_size;

    /* On a CPU that is being attached, before it takes NMIs. */
    bool (*prepare_cpu)(struct cpu *cpu, struct message *why);

    /* The first time that it takes them: fills in its `description`, `pmu` and `timer`. */
    void (*find_sources)(struct cpu *cpu);
};

/* What depends on the firmware or the kernel. None of it runs in an NMI. */
struct port_ops {
    /* On that CPU, with the agent's lock: its NMIs are to reach sampler_handle_nmi(). */
    bool (*take_nmis)(struct cpu *cpu, struct message *why);

    /*
     * With the lock, on any CPU, and perhaps twice. Once it has returned for every CPU, no NMI uses
     * the agent's memory. Only on the CPU itself can it put registers back.
     */
    void (*return_nmis)(struct cpu *cpu, bool on_that_cpu);

    /*
     * Announces any code that was mapped without notice, and then calls agent_release_held().
     * NULL if all code is announced before it runs.
     */
    void (*find_images)(struct agent *agent);
};

#endif
