/* The page's own files, each ended by a NUL. */
    .macro embed name, file
    .globl \name
\name:
    .incbin "\file"
    .byte 0
    .endm

    .section .rodata
    embed html_page, host/plugins/html/page.html
    embed html_style, host/plugins/html/page.css
    embed html_script, host/plugins/html/page.js
