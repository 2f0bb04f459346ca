/* From PVH or multiboot, and for the second CPU from real mode, to C in long mode. */
#include "machine.h"

#define PHYSICAL(symbol) ((symbol) - KERNEL_OFFSET)

    .section .boot, "ax"
#ifdef MULTIBOOT
    .long 0x1BADB002, 0, -0x1BADB002
#endif
    .code32
    .globl boot_entry
boot_entry:
    mov $PHYSICAL(directories), %edi    /* the first 4 GiB, in pages of 2 MiB */
    mov $0x87, %eax
1:  mov %eax, (%edi)
    add $8, %edi
    add $0x200000, %eax
    jnc 1b
    xor %esi, %esi

enter_long_mode:
    mov $PHYSICAL(top_table), %eax
    mov %eax, %cr3
    mov $0x620, %eax                    /* PAE, and SSE for the C library */
    mov %eax, %cr4
    mov $0xC0000080, %ecx
    rdmsr
    or $0x100, %eax
    wrmsr
    mov $0x80000033, %eax
    mov %eax, %cr0
    lgdt PHYSICAL(gdt_pointer)
    ljmp $KERNEL_CODE, $PHYSICAL(2f)

    .code64
2:  mov $KERNEL_DATA, %eax
    mov %eax, %ss
    mov %eax, %ds
    mov %eax, %es
    mov %esi, %edi
    mov %ebx, %esi
    movabs $start, %rax
    jmp *%rax

    .code16
    .globl second_entry, second_entry_end
second_entry:
    lgdtl %cs:(3f - second_entry)
    mov $0x11, %eax
    mov %eax, %cr0
    ljmpl $BOOT_CODE, $PHYSICAL(second_protected)
3:  .word GDT_BYTES - 1
    .long PHYSICAL(gdt)
second_entry_end:

    .code32
second_protected:
    mov $KERNEL_DATA, %eax
    mov %eax, %ds
    mov $1, %esi
    jmp enter_long_mode

    .text
    .code64
    .type start, @function
start:
    imul $STACK_BYTES, %edi, %eax
    lea boot_stacks + STACK_BYTES(%rip), %rsp
    add %rax, %rsp
    call cpu_start
    ud2

    /* void switch_stack(void **from, void *to) */
    .globl switch_stack
    .type switch_stack, @function
switch_stack:
    .irp register, rbx, rbp, r12, r13, r14, r15
    push %\register
    .endr
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    .irp register, r15, r14, r13, r12, rbp, rbx
    pop %\register
    .endr
    ret

    .data
    .balign 4096
top_table:
    .quad PHYSICAL(low_table) + 7
    .fill 510, 8, 0
    .quad PHYSICAL(high_table) + 7
low_table:
    .irp gib, 0, 1, 2, 3
    .quad PHYSICAL(directories) + \gib * 4096 + 7
    .endr
    .balign 4096
high_table:
    .fill 510, 8, 0
    .quad PHYSICAL(directories) + 7, 0
directories:
    .fill 4 * 512, 8, 0

    .globl gdt
gdt:
    .quad 0, 0x00AF9B000000FFFF, 0x00CF93000000FFFF, 0x00CF9B000000FFFF
    .fill GDT_BYTES / 8 - 4, 8, 0
gdt_pointer:
    .word GDT_BYTES - 1
    .long PHYSICAL(gdt)

    .section .note.pvh, "a", @note
    .balign 4
    .long 4, 8, 18
    .asciz "Xen"
    .quad PHYSICAL(boot_entry)

    .section .note.GNU-stack, "", @progbits
