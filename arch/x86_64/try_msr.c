/* MSR accesses that survive #GP. They run on a copy of the IDT, so no one else's gate changes. */
#include "arch/x86_64/descriptors.h"
#include "arch/x86_64/hw.h"

/* Steps over the two-byte instruction, and says so by clearing rsi. */
void skip_msr_access(void) __attribute__((visibility("hidden")));
__asm__(".pushsection .text\n"
        ".type skip_msr_access, @function\n"
        "skip_msr_access: add $8, %rsp; addq $2, (%rsp); xor %esi, %esi; iretq\n"
        ".size skip_msr_access, . - skip_msr_access\n"
        ".popsection");

static bool try_msr(uint32_t msr, uint64_t *value, bool write)
{
    struct idt_gate gates[EXCEPTION_VECTORS] = {0};
    const uint64_t flags = hw_interrupts_off();
    const struct table_pointer found = read_idtr();
    uint64_t low = (uint32_t)*value, high = *value >> 32, survived = 1;

    __builtin_memcpy(gates, (const void *)found.base,
                     found.limit < sizeof gates ? (found.limit + 1u) & ~15u : sizeof gates);
    gates[VECTOR_GENERAL_PROTECTION] = make_gate(skip_msr_access, 0);
    write_idtr((struct table_pointer){sizeof gates - 1, (uintptr_t)gates});
    if (write)
        __asm__ volatile("wrmsr" : "+S"(survived) : "c"(msr), "a"(low), "d"(high) : "memory");
    else
        __asm__ volatile("rdmsr" : "+S"(survived), "+a"(low), "+d"(high) : "c"(msr) : "memory");
    write_idtr(found);
    hw_interrupts_restore(flags);
    *value = high << 32 | low;
    return survived;
}

bool hw_try_rdmsr(uint32_t msr, uint64_t *value)
{
    *value = 0;
    return try_msr(msr, value, false);
}

bool hw_try_wrmsr(uint32_t msr, uint64_t value)
{
    return try_msr(msr, &value, true);
}
