/* Where the option ROMs and the other CPUs enter the shim. */
#include "vpmu/shim/layout.h"

#define STACK_BYTES 16384

    .macro own_stack
    lock xadd %eax, stacks_taken(%rip)
    inc %eax
    imul $STACK_BYTES, %eax
    lea stacks(%rip), %rsp
    add %rax, %rsp
    .endm

    .section .entry, "ax"
    .org SHIM_LONG_ENTRY
    jmp long_entry
    .org SHIM_REAL_ENTRY
    jmp real_entry
    .org SHIM_SETTINGS_OFFSET
    .globl settings
settings:
    .skip 224

    .text
    /* The caller goes on as the guest, at `resume`, with what was pushed here. */
long_entry:
    .irp register, rbx, rbp, r12, r13, r14, r15
    push %\register
    .endr
    pushfq
    cli
    mov %rsp, %rsi
    lea resume(%rip), %rdx
    mov $1, %eax
    own_stack
    call start_from_long_mode
resume:
    popfq
    .irp register, r15, r14, r13, r12, rbp, rbx
    pop %\register
    .endr
    ret

    /* From the BIOS's ROM, edi holds the guest's SS:SP and esi its CS:IP. ebx is the trampoline. */
real_entry:
    mov %ebx, %edx
    mov $1, %eax
    own_stack
    call start_from_real_mode

    .section .rodata
    .globl trampoline, trampoline_end
#include "vpmu/shim/trampoline.inc"

    .bss
    .balign 16
stacks:
    .skip SHIM_MAX_CPUS * STACK_BYTES
stacks_taken:
    .long 0
