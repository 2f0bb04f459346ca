/* In libpmckit-noserial.a this takes the place of serial.c, and so of the UART and the codec. */
#include "agent/machine/serial.h"

bool serial_open(struct uart *uart, struct uart_address console, uintptr_t mmio_offset,
                 const struct setup_options *options, struct agent_setup *setup,
                 struct message *why)
{
    (void)uart, (void)console, (void)mmio_offset, (void)options, (void)setup;
    return message_add(why, "this kernel has no serial link; link it with libpmckit.a for one");
}
