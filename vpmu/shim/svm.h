/* The parts of AMD's virtual machine control block that the shim uses. */
#ifndef VPMU_SHIM_SVM_H
#define VPMU_SHIM_SVM_H

#include <stddef.h>
#include <stdint.h>

struct segment {
    uint16_t selector, attributes;
    uint32_t limit;
    uint64_t base;
};

struct __attribute__((aligned(4096))) vmcb {
    uint32_t control_register_intercepts, debug_register_intercepts, exception_intercepts;
    uint32_t intercepts, more_intercepts;
    uint8_t unused_1[0x48 - 0x14];
    uint64_t msr_map, tsc_offset;
    uint32_t address_space, tlb_control;
    uint64_t virtual_interrupts, interrupt_shadow, exit_code, exit_info[2], exit_event,
        nested_paging;
    uint8_t unused_2[0xA8 - 0x98];
    uint64_t event, nested_cr3;
    uint8_t unused_3[0x400 - 0xB8];

    struct segment es, cs, ss, ds, fs, gs, gdtr, ldtr, idtr, tr;
    uint8_t unused_4[0x4CB - 0x4A0];
    uint8_t privilege;
    uint32_t unused_5;
    uint64_t efer;
    uint8_t unused_6[0x548 - 0x4D8];
    uint64_t cr4, cr3, cr0, dr7, dr6, flags, rip;
    uint8_t unused_7[0x5D8 - 0x580];
    uint64_t rsp;
    uint8_t unused_8[0x5F8 - 0x5E0];
    uint64_t rax;
};

_Static_assert(offsetof(struct vmcb, exit_code) == 0x70 && offsetof(struct vmcb, rax) == 0x5F8,
               "VMCB layout");

enum intercept {
    INTERCEPT_INTERRUPT = 1 << 0,
    INTERCEPT_NMI = 1 << 1,
    INTERCEPT_RDPMC = 1 << 15,
    INTERCEPT_CPUID = 1 << 18,
    INTERCEPT_IRET = 1 << 20,
    INTERCEPT_HLT = 1 << 24,
    INTERCEPT_MSR = 1 << 28,
};

enum exit_code {
    EXIT_DEBUG = 0x41,
    EXIT_INTERRUPT = 0x60,
    EXIT_NMI = 0x61,
    EXIT_RDPMC = 0x6F,
    EXIT_CPUID = 0x72,
    EXIT_IRET = 0x74,
    EXIT_HLT = 0x78,
    EXIT_MSR = 0x7C,
    EXIT_NESTED_FAULT = 0x400,
};

#define INJECT_NMI                0x80000202u
#define INJECT_INVALID_OPCODE     0x80000306u
#define INJECT_GENERAL_PROTECTION 0x80000B0Du

#define MSR_EFER      0xC0000080u
#define MSR_HOST_SAVE 0xC0010117u
#define EFER_SVM      0x1000u

#define FLAG_TRAP       0x100u
#define FLAG_INTERRUPTS 0x200u

#endif
