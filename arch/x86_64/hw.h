/*
 * Every instruction through which a driver touches hardware. Host tests put a header of the same
 * name first in the include path, and so run the shipped drivers against models.
 */
#ifndef ARCH_X86_64_HW_H
#define ARCH_X86_64_HW_H

#include <stdbool.h>
#include <stdint.h>

struct cpuid_result {
    uint32_t eax, ebx, ecx, edx;
};

static inline struct cpuid_result hw_cpuid(uint32_t leaf, uint32_t subleaf)
{
    struct cpuid_result result;

    __asm__ volatile("cpuid"
                     : "=a"(result.eax), "=b"(result.ebx), "=c"(result.ecx), "=d"(result.edx)
                     : "a"(leaf), "c"(subleaf));
    return result;
}

static inline uint64_t hw_rdmsr(uint32_t msr)
{
    uint64_t low, high;

    __asm__ volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(msr) : "memory");
    return high << 32 | low;
}

static inline void hw_wrmsr(uint32_t msr, uint64_t value)
{
    __asm__ volatile("wrmsr" : : "c"(msr), "a"(value), "d"(value >> 32) : "memory");
}

/* These return false where the CPU raises #GP. Never call them from the NMI handler. */
bool hw_try_rdmsr(uint32_t msr, uint64_t *value);
bool hw_try_wrmsr(uint32_t msr, uint64_t value);

static inline uint64_t hw_rdpmc(uint32_t index)
{
    uint64_t low, high;

    __asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(index) : "memory");
    return high << 32 | low;
}

static inline uint64_t hw_rdtsc(void)
{
    return __builtin_ia32_rdtsc();
}

static inline void hw_pause(void)
{
    __asm__ volatile("pause" : : : "memory");
}

/* Retires exactly 2 * `turns` instructions; `turns` is at least 1. */
static inline void hw_spin(uint64_t turns)
{
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
}

static inline uint8_t hw_in8(uint16_t port)
{
    uint8_t value;

    __asm__ volatile("inb %1, %0" : "=a"(value) : "Nd"(port));
    return value;
}

static inline uint32_t hw_in32(uint16_t port)
{
    uint32_t value;

    __asm__ volatile("inl %1, %0" : "=a"(value) : "Nd"(port));
    return value;
}

static inline void hw_out8(uint16_t port, uint8_t value)
{
    __asm__ volatile("outb %0, %1" : : "a"(value), "Nd"(port));
}

static inline void hw_out16(uint16_t port, uint16_t value)
{
    __asm__ volatile("outw %0, %1" : : "a"(value), "Nd"(port));
}

static inline void hw_out32(uint16_t port, uint32_t value)
{
    __asm__ volatile("outl %0, %1" : : "a"(value), "Nd"(port) : "memory");
}

static inline uint8_t hw_read8(uintptr_t address)
{
    return *(volatile uint8_t *)address;
}

static inline void hw_write8(uintptr_t address, uint8_t value)
{
    *(volatile uint8_t *)address = value;
}

static inline uint32_t hw_read32(uintptr_t address)
{
    return *(volatile uint32_t *)address;
}

static inline void hw_write32(uintptr_t address, uint32_t value)
{
    *(volatile uint32_t *)address = value;
}

/* Returns the flags to give to hw_interrupts_restore. */
static inline uint64_t hw_interrupts_off(void)
{
    uint64_t flags;

    __asm__ volatile("pushfq; popq %0; cli" : "=r"(flags) : : "memory");
    return flags;
}

static inline void hw_interrupts_restore(uint64_t flags)
{
    __asm__ volatile("pushq %0; popfq" : : "r"(flags) : "memory", "cc");
}

#endif
