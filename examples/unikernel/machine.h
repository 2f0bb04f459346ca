/* The little that this kernel knows about the PC. */
#ifndef MACHINE_H
#define MACHINE_H

#ifndef KERNEL_OFFSET
#define KERNEL_OFFSET 0 /* virtual less physical addresses */
#endif

#define KERNEL_CODE 8
#define KERNEL_DATA 16
#define BOOT_CODE   24
#define GDT_BYTES   64
#define STACK_BYTES 32768
#define CPUS        2

#ifndef __ASSEMBLER__
#include <stdbool.h>
#include <stdint.h>

extern char boot_stacks[CPUS][STACK_BYTES];

/* The kernel defines this. `boot_information` is PVH's or multiboot's. */
_Noreturn void kernel_main(unsigned cpu, const uint32_t *boot_information);

_Noreturn void cpu_start(unsigned cpu, const uint32_t *boot_information);
void switch_stack(void **from, void *to);

/* False if there is none. */
bool start_second_cpu(void);

void console_put(char character);
_Noreturn void power_off(void);
_Noreturn void halt_forever(void);
#endif

#endif
