/* The shim, as a flat image at SHIM_ADDRESS of vpmu/shim/layout.h. Its memory starts out zeroed. */
SECTIONS
{
    . = 0x100000000;
    .text : { KEEP(*(.entry)) *(.text .text.*) *(.rodata .rodata.*) *(.data .data.* .got .got.*) }
    .bss : { *(.bss .bss.*) }
    ASSERT(. <= 0x100200000, "the trampoline maps only 2 MiB of the shim")
    /DISCARD/ : { *(.eh_frame .note.*) }
}
