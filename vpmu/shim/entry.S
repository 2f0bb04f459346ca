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

    .globl enter_guest
enter_guest:
    .irp register, rbx, rbp, r12, r13, r14, r15, rdx, rsi, rdi
    push %\register
    .endr
    mov %rdx, %rbx
    rdtsc
    mov %eax, 0(%rbx)
    mov %edx, 4(%rbx)
    mov %rsi, %rax
    .set offset, 8
    .irp register, rcx, rdx, rbx, none, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
    .ifnc \register, none
    mov offset(%rax), %\register
    .endif
    .set offset, offset + 8
    .endr
    pop %rax
    vmrun %rax
    pop %rax
    .set offset, 8
    .irp register, rcx, rdx, rbx, none, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
    .ifnc \register, none
    mov %\register, offset(%rax)
    .endif
    .set offset, offset + 8
    .endr
    rdtsc
    pop %rbx
    mov %eax, 8(%rbx)
    mov %edx, 12(%rbx)
    .irp register, r15, r14, r13, r12, rbp, rbx
    pop %\register
    .endr
    ret

    .globl take_nmi
    /* An NMI just before a HLT must end it too, or that wake-up would be lost. */
take_nmi:
    incl nmis_taken(%rip)
    push %rax
    mov 8(%rsp), %rax
    cmpb $0xF4, (%rax)
    jne 1f
    incq 8(%rsp)
1:  pop %rax
    iretq

    /* A guest that does nothing, to measure VMRUN itself. */
    .globl empty_guest
empty_guest:
    cpuid

    .section .rodata
    .globl trampoline, trampoline_end
#include "vpmu/shim/trampoline.inc"

    .bss
    .balign 16
stacks:
    .skip SHIM_MAX_CPUS * STACK_BYTES
stacks_taken:
    .long 0
    .globl nmis_taken
nmis_taken:
    .long 0
