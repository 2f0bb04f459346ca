#include "arch/x86_64/nmi.h"

#define SAVED_RSP  (4 * 8)
#define FRAME      (16 * 8)      /* what the CPU pushed, from the saved registers */
#define FRAME_RSP  (FRAME + 24)
#define GATE       (FRAME + 40)
#define RED_ZONE   128

    /* The handler keeps the other registers as they are. */
    .macro restore_scratch
    mov 0(%rsp), %rax
    mov 8(%rsp), %rcx
    mov 16(%rsp), %rdx
    mov 48(%rsp), %rsi
    mov 56(%rsp), %rdi
    mov 64(%rsp), %r8
    mov 72(%rsp), %r9
    mov 80(%rsp), %r10
    mov 88(%rsp), %r11
    .endm

    /*
     * The CPU's frame ends where the struct nmi_gate begins, so the word above it is `ist_slot`.
     * While the handler runs, that slot points to the nested stack, above which the word is 0.
     * The pushes make a struct nmi_frame.
     */
    .text
    .globl nmi_entry
    .hidden nmi_entry
    .type nmi_entry, @function
nmi_entry:
    push %r15
    mov 48(%rsp), %r15
    test %r15, %r15
    jz .Lnested
    addq $GATE_NESTED_TOP, (%r15)
    .irp register, r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rbp
    push %\register
    .endr
    push (FRAME_RSP - SAVED_RSP - 8)(%rsp)
    .irp register, rbx, rdx, rcx, rax
    push %\register
    .endr
    cld
.Lhandle:
    mov (GATE + GATE_CONTEXT)(%rsp), %rdi
    mov %rsp, %rsi
    call *(GATE + GATE_HANDLER)(%rsp)   /* with no vector register in use, any alignment will do */
    cmp (GATE + GATE_AGAIN)(%rsp), %al  /* above only if it was ours, and no other has come */
    jbe .Lunusual
.Lreturn:
    restore_scratch
    add $(15 * 8), %rsp
    subq $GATE_NESTED_TOP, (%r15)
    pop %r15
    iretq

.Lunusual:
    test %al, %al
    jz .Lpass_on
    movq $0, (GATE + GATE_AGAIN)(%rsp)
    jmp .Lhandle

.Lnested:
    movq $1, (48 - GATE_NESTED_TOP + GATE_AGAIN)(%rsp)
    pop %r15
    iretq

    /* Build the frame that the CPU would have built for the earlier handler, and go there. */
.Lpass_on:
    mov (GATE + GATE_NEXT_HANDLER)(%rsp), %rdx
    test %rdx, %rdx
    jz .Lreturn
    mov (GATE + GATE_NEXT_STACK)(%rsp), %rdi
    test %rdi, %rdi
    jnz 1f
    mov FRAME_RSP(%rsp), %rdi
    sub $RED_ZONE, %rdi
    testb $3, (FRAME + 8)(%rsp)
    jz 1f
    mov (GATE + GATE_TASK_STATE)(%rsp), %rdi
    mov 4(%rdi), %rdi                   /* from ring 3: the ring-0 stack */
1:  and $-16, %rdi
    sub $48, %rdi
    mov %rdx, (%rdi)
    mov %rdi, SAVED_RSP(%rsp)
    add $8, %rdi
    lea FRAME(%rsp), %rsi
    mov $5, %ecx
    rep movsq
    restore_scratch
    subq $GATE_NESTED_TOP, (%r15)
    mov (15 * 8)(%rsp), %r15
    mov SAVED_RSP(%rsp), %rsp
    ret
    .size nmi_entry, . - nmi_entry
