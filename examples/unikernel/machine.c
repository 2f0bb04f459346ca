#include "machine.h"

enum {
    SERIAL_DATA = 0x3F8,
    SERIAL_STATUS = 0x3FD,
    SERIAL_READY = 0x20,
    DEBUG_EXIT = 0xF4,
    PIC_MASK = 0x21,
    TRAMPOLINE = 0x8000,
    SEND_INIT = 0x4500,
    SEND_STARTUP = 0x4600,
};

#define APIC(offset) (*(volatile uint32_t *)(uintptr_t)(0xFEE00000u + (offset)))

extern const char second_entry[], second_entry_end[];

char boot_stacks[CPUS][STACK_BYTES] __attribute__((aligned(16)));
static uint64_t idt[2 * 256];
static volatile bool second_is_up;

void cpu_start(unsigned cpu, const uint32_t *boot_information)
{
    const struct __attribute__((packed)) {
        uint16_t limit;
        const void *base;
    } pointer = {sizeof idt - 1, idt};

    __asm__ volatile("lidt %0" : : "m"(pointer));
    APIC(0xF0) |= 0x100;

    /* A BIOS leaves its timer on, and the agent does not take a PIT that is in use. */
    __asm__ volatile("outb %0, %1" : : "a"((uint8_t)0xFF), "i"(PIC_MASK));
    second_is_up = cpu;
    kernel_main(cpu, boot_information);
}

static void send_to_second(uint32_t command, int patience)
{
    APIC(0x310) = 1 << 24;
    APIC(0x300) = command;
    while (patience-- && !second_is_up)
        __asm__ volatile("pause");
}

bool start_second_cpu(void)
{
    volatile char *low = (volatile char *)TRAMPOLINE;

    __asm__("" : "+r"(low)); /* gcc takes so small an address for a null pointer's field */
    for (const char *from = second_entry; from < second_entry_end; from++)
        *low++ = *from;
    send_to_second(SEND_INIT, 1000);
    send_to_second(SEND_STARTUP | TRAMPOLINE >> 12, 20000);
    return second_is_up;
}

static uint8_t serial_status(void)
{
    uint8_t status;

    __asm__ volatile("inb %1, %0" : "=a"(status) : "d"((uint16_t)SERIAL_STATUS));
    return status;
}

void console_put(char character)
{
    while (!(serial_status() & SERIAL_READY))
        continue;
    __asm__ volatile("outb %0, %1" : : "a"(character), "d"((uint16_t)SERIAL_DATA));
}

void halt_forever(void)
{
    for (;;)
        __asm__ volatile("cli; hlt");
}

void power_off(void)
{
    __asm__ volatile("outl %0, %1" : : "a"(0), "d"((uint16_t)DEBUG_EXIT));
    halt_forever();
}
