/*
 * Samples what programs send to the other CPUs. The firmware wakes those with an INIT, and an NMI
 * that met one in real mode would hang the machine. So a CPU is attached only while it is inside a
 * procedure, which MP services is made to call through a wrapper.
 */
#ifndef AGENT_UEFI_PROCESSORS_H
#define AGENT_UEFI_PROCESSORS_H

#include "agent/core/state.h"

/* 1 without MP services. */
uint32_t processors_count(void);

/* For the port's `take_nmis`. */
bool processors_take_nmis(struct cpu *cpu, struct message *why);

void processors_hook(struct agent *profiler);
void processors_unhook(void);

/* After processors_unhook, once memory may be freed. */
void processors_release(void);

#endif
