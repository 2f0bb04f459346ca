/* A 16550, in port or memory space. Only opening and closing wait, and not for long. */
#ifndef DRIVERS_UART_UART_H
#define DRIVERS_UART_UART_H

#include "drivers/transport.h"
#include "format/message.h"
#include "format/scan.h"

struct uart_address {
    uintptr_t base;
    uint32_t stride; /* between registers in memory; 0 for I/O ports */
    uint32_t clock;  /* in Hz */
    bool shared;     /* with a console, whose input must be left alone */
    bool paced;      /* an emulated port: send no faster than a real line would */
};

/*
 * Parses com1 to com4, a port number or mmio:ADDRESS, and then any of ",stride=N", ",clock=HZ",
 * ",control" and ",paced". The name "console" keeps what `address` holds, if its base is set.
 */
bool uart_parse_address(struct span text, uintptr_t mmio_offset, struct uart_address *address,
                        struct message *why);

struct uart {
    struct uart_address address;
    uint32_t baud;
    uint32_t burst;                     /* what it takes at once */
    uint64_t byte_ticks, line_free_tsc; /* of a paced port */
    bool programmed, had_fifo;
    uint8_t found_line_control, found_modem_control, found_divisor[2];
};

/* With a `baud` of 0, a port that is set up already keeps its rate. */
bool uart_open(struct uart *uart, const struct uart_address *address, uint32_t baud,
               uint64_t tsc_hz, struct transport *transport, struct message *why);

#endif
