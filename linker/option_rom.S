/* A PCI option ROM around the UEFI driver that DRIVER names (UEFI 2.10, section 14.4). */

#define BLOCK_SIZE          512
#define PE_SUBSYSTEM_OFFSET (0x80 + 24 + 68) /* objcopy puts the PE header at 0x80 */

    .section .rom, "a"
rom:
    .word 0xAA55
    .word (end - rom) / BLOCK_SIZE
    .long 0x0EF1                    /* an EFI image follows */
    .incbin DRIVER, PE_SUBSYSTEM_OFFSET, 2
    .word 0x8664                    /* machine */
    .word 0                         /* not compressed */
    .skip 8
    .word driver - rom
    .word pci_data - rom

    .balign 4
pci_data:
    .ascii "PCIR"
    .word 0x1AF4, 0x1110            /* ivshmem, though OVMF loads the ROM from any device */
    .word 0
    .word pci_data_end - pci_data
    .byte 0                         /* revision */
    .byte 0, 0, 5                   /* class: memory controller */
    .word (end - rom) / BLOCK_SIZE
    .word 0
    .byte 3                         /* code type: EFI */
    .byte 0x80                      /* the last image in this ROM */
    .word 0
pci_data_end:

    .balign 64
driver:
    .incbin DRIVER
    .balign BLOCK_SIZE
end:
