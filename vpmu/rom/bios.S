/* The option ROM that enters the shim under SeaBIOS. It returns as the shim's guest. */
#include "vpmu/shim/layout.h"

#define LOW_SEGMENT 0x7000 /* free while option ROMs run */

    .section .rom, "ax"
    .code16
rom:
    .word 0xAA55
    .byte (end - rom) / 512
    jmp start
    .org 0x18
    .word pci_data - rom, 0

pci_data:
    .ascii "PCIR"
    .word 0x1B36, 0x0005, 0, 24     /* QEMU's test device */
    .byte 0, 0, 0, 0
    .word (end - rom) / 512, 0
    .byte 0, 0x80                   /* x86 code; the last image */
    .word 0

start:
    pushf
    pushal
    push %ds
    push %es
    cld
    push %cs
    pop %ds
    push $LOW_SEGMENT
    pop %es
    mov $(trampoline - rom), %si
    xor %di, %di
    mov $(trampoline_end - trampoline), %cx
    rep movsb
    mov %ss, %di
    shl $16, %edi
    mov %sp, %di
    mov %cs, %si
    shl $16, %esi
    mov $(resume - rom), %si
    ljmp $LOW_SEGMENT, $0
resume:
    pop %es
    pop %ds
    popal
    popf
    lret

#include "vpmu/shim/trampoline.inc"

    .org 1024
end:
