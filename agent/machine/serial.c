#include "agent/machine/serial.h"

#include "agent/link/line.h"

bool serial_open(struct uart *uart, struct uart_address console, uintptr_t mmio_offset,
                 const struct setup_options *options, struct agent_setup *setup,
                 struct message *why)
{
    const struct span usual = span_of(console.base ? "console" : "com1");
    struct uart_address address = console;

    setup->link.ops = &line_link_ops;
    setup->link.raw = options->raw;
    return uart_parse_address(options->serial_port.length ? options->serial_port : usual,
                              mmio_offset, &address, why) &&
           uart_open(uart, &address, options->baud, setup->tsc_hz, &setup->link.transport, why);
}
