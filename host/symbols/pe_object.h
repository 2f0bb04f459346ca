/* Sections, symbols and relocations of PE files. */
#ifndef HOST_SYMBOLS_PE_OBJECT_H
#define HOST_SYMBOLS_PE_OBJECT_H

#include "host/symbols/object_file.h"

bool pe_object_open(struct object *object);
void pe_object_symbols(struct object *object, symbol_list *symbols);
void pe_object_leave_out(const struct object *object, uint64_t address,
                         struct code_identity *identity);

#endif
