/* PDB files and DWARF inside PE, which no library of ours reads: LLVM's tools do, if installed. */
#ifndef HOST_SYMBOLS_LLVM_H
#define HOST_SYMBOLS_LLVM_H

#include "host/symbols/object_file.h"

/* Looks beside a PE file, and where it was built, and fills in its `pdb` and `pdb_verdict`. */
void llvm_find_pdb(struct object *object);

/* Says why a PDB file that is at hand is not used, if so. */
void llvm_warn_of_pdb(const struct object *object);

void llvm_pdb_symbols(struct object *object, symbol_list *symbols);
size_t llvm_source_frames(struct object *object, uint64_t address, struct source_frame *frames);
void llvm_reader_free(struct llvm_reader *reader);

#endif
