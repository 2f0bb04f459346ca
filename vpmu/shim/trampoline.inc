/*
 * From real mode at the start of SHIM_LOW_PAGES free pages to SHIM_REAL_ENTRY in long mode.
 * It keeps ebp, esi and edi.
 */
    .code16
trampoline:
    cli
    cld
    mov %cs, %ax
    mov %ax, %ds
    movzwl %ax, %ebx
    shl $4, %ebx

    /* These map the first 2 MiB and the first 2 MiB of the shim. */
    xor %eax, %eax
    mov %bx, %dx
    mov $0x1000, %bx
1:  mov %eax, (%bx)
    add $4, %bx
    cmp $0x5000, %bx
    jne 1b
    mov %dx, %bx
    lea 0x2003(%ebx), %eax
    mov %eax, 0x1000
    lea 0x3003(%ebx), %eax
    mov %eax, 0x2000
    lea 0x4003(%ebx), %eax
    mov %eax, 0x2000 + 8 * (SHIM_ADDRESS >> 30)
    movl $0x83, 0x3000
    movl $0x83, 0x4000
    movl $(SHIM_ADDRESS >> 32), 0x4004

    lea (.Lgdt - trampoline)(%ebx), %eax
    mov %eax, .Lgdt - trampoline + 2
    lea (.Llong - trampoline)(%ebx), %eax
    mov %eax, .Ltarget - trampoline
    lgdtl .Lgdt - trampoline
    lea 0x1000(%ebx), %eax
    mov %eax, %cr3
    mov $0x20, %eax
    mov %eax, %cr4
    mov $0xC0000080, %ecx
    rdmsr
    or $0x100, %eax
    wrmsr
    mov $0x80000011, %eax
    mov %eax, %cr0
    ljmpl *(.Ltarget - trampoline)

    .code64
.Llong:
    movabs $(SHIM_ADDRESS + SHIM_REAL_ENTRY), %rax
    jmp *%rax

.Ltarget:
    .long 0
    .word 8
.Lgdt:
    .word 15, 0, 0, 0
    .quad 0x00AF9A000000FFFF
trampoline_end:
