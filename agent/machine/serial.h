/* The serial line is the one part that a kernel can leave out: see no_serial.c. */
#ifndef AGENT_MACHINE_SERIAL_H
#define AGENT_MACHINE_SERIAL_H

#include "agent/core/state.h"
#include "drivers/uart/uart.h"

bool serial_open(struct uart *uart, struct uart_address console, uintptr_t mmio_offset,
                 const struct setup_options *options, struct agent_setup *setup,
                 struct message *why);

#endif
