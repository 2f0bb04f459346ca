/* What both ports share: the agent on an x86-64 PC, with its clocks, its sources and its gate. */
#ifndef AGENT_MACHINE_MACHINE_H
#define AGENT_MACHINE_MACHINE_H

#include "agent/core/state.h"
#include "drivers/uart/uart.h"

#define USUAL_HPET_ADDRESS 0xFED00000u

struct idt_gate;

struct machine {
    struct agent agent; /* first, so that the machine can be found from it */

    /* The port sets these three. */
    uintptr_t mmio_offset;       /* a device's address here, less its physical address */
    uint64_t hpet_address;       /* physical; 0 if there is none */
    struct uart_address console; /* its base is 0 if it is not known */

    struct uart uart;
};

/* 0 if there is no clock to measure it against. */
uint64_t machine_measure_tsc(const struct machine *machine);

/*
 * Sets up the shared buffer or the serial line in `setup`, as the options say. With LINK_FILE, or
 * with LINK_AUTO and no ivshmem device, it leaves a buffer that nobody reads.
 */
bool machine_choose_link(struct machine *machine, const struct setup_options *options,
                         struct agent_setup *setup, struct message *why);

/* agent_init(), on this machine. If that fails, the link's transport is closed. */
bool machine_init(struct machine *machine, struct agent_setup *setup, struct message *why);

/* For a port's `take_nmis` and `return_nmis`. See nmi_install() for `idt_copy`. */
bool machine_install_gate(struct cpu *cpu, struct idt_gate *idt_copy, struct message *why);
void machine_remove_gate(struct cpu *cpu, bool on_that_cpu);

#endif
