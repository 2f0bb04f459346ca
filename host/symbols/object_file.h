/* What the readers of ELF, PE and debug information fill in. Addresses are link addresses. */
#ifndef HOST_SYMBOLS_OBJECT_FILE_H
#define HOST_SYMBOLS_OBJECT_FILE_H

#include <libelf.h>

#include "format/code_identity.h"
#include "format/image_record.h"
#include "format/pe.h"
#include "host/symbols/code.h"
#include "host/util/array.h"
#include "host/util/intern.h"

struct object_section {
    uint64_t address, size;
    const uint8_t *bytes; /* the first `stored` of them; the rest are zeros */
    uint64_t stored;
    size_t index;
    bool is_code;
};

/* What a file can tell, from least to most. */
enum object_worth {
    WORTH_CODE,
    WORTH_EXPORTS,
    WORTH_SYMBOLS,
    WORTH_LINES,
};

enum pdb_verdict {
    PDB_NONE,
    PDB_MATCHES,
    PDB_OF_OTHER_BUILD,
    PDB_NEEDS_TOOL,
};

struct object {
    char *path;
    const uint8_t *bytes;
    size_t size;
    Elf *elf; /* NULL for a PE file */
    struct pe_image pe;
    bool relocatable;
    enum object_worth worth;
    char *build_id; /* in hex, or NULL */
    ARRAY(struct object_section) sections;
    uint64_t code_start, code_end;

    char *pdb; /* the one that a PE file names, if it is at hand */
    enum pdb_verdict pdb_verdict;

    struct intern *names; /* owns every string that is handed out */
    struct dwarf_reader *dwarf;
    struct llvm_reader *llvm;
};

struct symbol {
    uint64_t start, size; /* a size of 0 reaches to the next symbol */
    const char *name;
    unsigned rank; /* among aliases, the lowest is shown; SYMBOL_LABEL and up are labels */
};

enum {
    SYMBOL_LABEL = 8
};

typedef ARRAY(struct symbol) symbol_list;

static inline const struct object_section *object_section_at(const struct object *object,
                                                             uint64_t address)
{
    array_each (section, &object->sections) {
        if (section->is_code && address - section->address < section->size)
            return section;
    }
    return NULL;
}

#endif
