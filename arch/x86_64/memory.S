/* The four functions that a compiler may call unasked. They touch no vector register. */

    .macro function name
    .globl \name
    .hidden \name
    .type \name, @function
\name:
    .endm

    .text
    function memmove
    mov %rdi, %rax
    sub %rsi, %rax
    cmp %rdx, %rax
    jae memcpy
1:  movzbl -1(%rsi,%rdx), %eax
    mov %al, -1(%rdi,%rdx)
    dec %rdx
    jnz 1b
    mov %rdi, %rax
    ret
    .size memmove, . - memmove

    function memcpy
    mov %rdi, %rax
    mov %rdx, %rcx
    shr $3, %rcx
    rep movsq
    mov %edx, %ecx
    and $7, %ecx
    rep movsb
    ret
    .size memcpy, . - memcpy

    function memset
    mov %rdi, %r8
    movzbl %sil, %eax
    movabs $0x0101010101010101, %rcx
    imul %rcx, %rax
    mov %rdx, %rcx
    shr $3, %rcx
    rep stosq
    mov %edx, %ecx
    and $7, %ecx
    rep stosb
    mov %r8, %rax
    ret
    .size memset, . - memset

    function memcmp
    xor %eax, %eax
    mov %rdx, %rcx
    repe cmpsb
    je 1f
    movzbl -1(%rdi), %eax
    movzbl -1(%rsi), %ecx
    sub %ecx, %eax
1:  ret
    .size memcmp, . - memcmp

    function bcmp
    jmp memcmp
    .size bcmp, . - bcmp
