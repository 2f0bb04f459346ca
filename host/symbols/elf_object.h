/* Sections, symbols and relocations of ELF files. */
#ifndef HOST_SYMBOLS_ELF_OBJECT_H
#define HOST_SYMBOLS_ELF_OBJECT_H

#include "host/symbols/object_file.h"

bool elf_object_open(struct object *object);
void elf_object_symbols(struct object *object, symbol_list *symbols);
void elf_object_link(const struct object *object, uint64_t address, uint8_t *code, size_t size);
void elf_object_leave_out(const struct object *object, uint64_t address,
                          struct code_identity *identity);
const char *elf_object_interpreter(const struct object *object);

/* The link address that a map-in record's start stands for, by pmcstat's rule for that version. */
uint64_t elf_object_anchor(const struct object *object, enum elf_placement placement);

#endif
