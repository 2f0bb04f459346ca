/* Marks a kernel's code for the agent. Name this file on the link line, beside your own script. */
PROVIDE_HIDDEN(pmckit_code_start = ADDR(.text));
PROVIDE_HIDDEN(pmckit_code_end = ADDR(.text) + SIZEOF(.text));
