/* The switch into the guest and back, and the NMI handler of the shim itself. */

    .text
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

    .bss
    .balign 4
    .globl nmis_taken
nmis_taken:
    .long 0
