PROVIDE(kernel_offset = 0);
ENTRY(physical_entry)

SECTIONS
{
    . = kernel_offset + 0x100000;
    .boot : AT(ADDR(.boot) - kernel_offset) { *(.boot) }
    .text : { *(.text .text.*) }
    .note.pvh : { *(.note.pvh) }
    .rodata : { *(.rodata .rodata.*) }
    .data ALIGN(4096) : { *(.data .data.* .got .got.*) }
    .bss : { *(.bss .bss.* COMMON) }
    /DISCARD/ : { *(.eh_frame .note.gnu.*) }
}
physical_entry = boot_entry - kernel_offset;
