#include "machine.h"

    .macro function name
    .globl \name
    .type \name, @function
\name:
    .endm

    .text
    /* The handler that was there before the agent's. */
    function count_nmi
    incq foreign_nmis(%rip)
    iretq

    /* A kernel's own handler, which lays out a struct pmckit_registers. */
    function forward_nmi
    .irp register, r15, r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rbp
    push %\register
    .endr
    push (11 * 8 + 24)(%rsp)
    .irp register, rbx, rdx, rcx, rax
    push %\register
    .endr
    xor %edi, %edi
    mov %rsp, %rsi
    push %rsi
    call pmckit_handle_nmi
    .irp register, rsi, rax, rcx, rdx, rbx, rbp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
    pop %\register
    .endr
    iretq

    /* void run_in_user_mode(void (*code)(void), void *stack): the code ends with INT3. */
    function run_in_user_mode
    mov %rsp, kernel_rsp(%rip)
    push $0x23
    push %rsi
    push $2
    push $0x2B
    push %rdi
    iretq
    function leave_user_mode
    mov kernel_rsp(%rip), %rsp
    ret

    /* void spin_with(uint64_t rsp, uint64_t rbp): spins with those in the two registers. */
    function spin_with
    push %rbp
    mov %rsp, %rax
    mov %rdi, %rsp
    mov %rsi, %rbp
    mov $20000, %ecx
1:  dec %ecx
    jnz 1b
    lea 0(%rax), %rsp
    pop %rbp
    ret

    /* bool keeps_state(uint64_t turns): the red zone, a vector register and the scratch registers. */
    function keeps_state
    movabs $0x1122334455667788, %rax
    .irp place, -8(%rsp), -128(%rsp), %xmm5, %rcx, %rdx, %rsi, %r8, %r9, %r10, %r11
    movq %rax, \place
    .endr
    std
1:  dec %rdi
    jnz 1b
    cld
    movq %xmm5, %rdi
    .irp place, -8(%rsp), -128(%rsp), %rdi, %rcx, %rdx, %rsi, %r8, %r9, %r10, %r11
    cmp %rax, \place
    jne 2f
    .endr
2:  sete %al
    ret

    .bss
    .globl foreign_nmis
foreign_nmis:
    .quad 0
kernel_rsp:
    .quad 0
