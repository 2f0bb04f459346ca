/* What ACPI, the HOB list, the clock and the memory map say. */
#ifndef AGENT_UEFI_TABLES_H
#define AGENT_UEFI_TABLES_H

#include "arch/x86_64/unwind/space.h"
#include "drivers/uart/uart.h"

uint64_t firmware_hpet_address(void);
void firmware_console_port(struct uart_address *address);
int64_t firmware_wall_seconds(void);

/* All of RAM, and the boot processor's stack. */
struct unwind_space *firmware_unwind_space(void);

/* Whether all of it is mapped RAM, once that space has been made. */
bool is_readable(uint64_t address, uint64_t size);

#endif
