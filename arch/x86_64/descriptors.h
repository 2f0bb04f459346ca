/* The descriptor tables and control registers, as far as the agent touches them. */
#ifndef ARCH_X86_64_DESCRIPTORS_H
#define ARCH_X86_64_DESCRIPTORS_H

#include <stdint.h>

enum {
    VECTOR_NMI = 2,
    VECTOR_GENERAL_PROTECTION = 13,
    EXCEPTION_VECTORS = 32,
};

struct __attribute__((packed)) table_pointer {
    uint16_t limit;
    uint64_t base;
};

struct idt_gate {
    uint16_t offset_low;
    uint16_t selector;
    uint8_t ist;
    uint8_t type;
    uint16_t offset_middle;
    uint64_t offset_high;
};

struct __attribute__((packed)) task_state {
    uint32_t reserved;
    uint64_t ring_stacks[3];
    uint64_t ist[8]; /* the first is reserved */
    uint8_t reserved_too[10];
    uint16_t io_map;
};

static inline uint64_t gate_handler(const struct idt_gate *gate)
{
    return gate->offset_low | (uint64_t)gate->offset_middle << 16 | gate->offset_high << 32;
}

static inline struct idt_gate make_gate(void (*handler)(void), uint8_t ist)
{
    const uintptr_t address = (uintptr_t)handler;
    uint16_t code_segment;

    __asm__("mov %%cs, %0" : "=r"(code_segment));
    return (struct idt_gate){(uint16_t)address,         code_segment, ist, 0x8E,
                             (uint16_t)(address >> 16), address >> 32};
}

static inline struct table_pointer read_idtr(void)
{
    struct table_pointer pointer;

    __asm__ volatile("sidt %0" : "=m"(pointer));
    return pointer;
}

static inline struct table_pointer read_gdtr(void)
{
    struct table_pointer pointer;

    __asm__ volatile("sgdt %0" : "=m"(pointer));
    return pointer;
}

static inline void write_idtr(struct table_pointer pointer)
{
    __asm__ volatile("lidt %0" : : "m"(pointer) : "memory");
}

static inline void write_gdtr(struct table_pointer pointer)
{
    __asm__ volatile("lgdt %0" : : "m"(pointer) : "memory");
}

#define READ_CONTROL(name)                                                                         \
    ({                                                                                             \
        uint64_t value_;                                                                           \
        __asm__ volatile("mov %%" #name ", %0" : "=r"(value_));                                    \
        value_;                                                                                    \
    })

#define WRITE_CONTROL(name, value) __asm__ volatile("mov %0, %%" #name : : "r"(value) : "memory")

#endif
