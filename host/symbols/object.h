/* A file that holds code or symbols: ELF or PE. Addresses are the file's own link addresses. */
#ifndef HOST_SYMBOLS_OBJECT_H
#define HOST_SYMBOLS_OBJECT_H

#include <libelf.h>

#include "format/code_identity.h"
#include "format/pe.h"
#include "host/symbols/symbols.h"
#include "host/util/array.h"
#include "host/util/intern.h"

struct object_section {
    uint64_t address, size;
    const uint8_t *bytes; /* the first `stored` of them; the rest are zeros */
    uint64_t stored;
    size_t index;
    bool is_code;
};

typedef ARRAY(struct image_function) function_list;

/* What a file can tell, from least to most. */
enum object_worth {
    WORTH_CODE,
    WORTH_EXPORTS,
    WORTH_SYMBOLS,
    WORTH_LINES,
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

    struct intern *names; /* owns every string that is handed out */
    struct dwarf_reader *dwarf;
    struct llvm_reader *llvm;
};

/* NULL, with errno set, unless it is an x86-64 ELF or PE file. */
struct object *object_open(const char *path, struct intern *names);
void object_close(struct object *object);

const struct object_section *object_section_at(const struct object *object, uint64_t address);

/* What the agent would get for the code of `record`, had it been loaded from `address` on. */
uint64_t object_identity(const struct object *object, uint64_t address,
                         const struct image_record *record);

/* Sorted, with no overlap. Labels count only `with_labels`, and only where no function does. */
function_list object_functions(struct object *object, bool with_labels);

/* As image_source_frames(), but with names as the file has them. */
size_t object_source_frames(struct object *object, uint64_t address, struct source_frame *frames);

/* The rest is between object.c and the formats. */

struct symbol {
    uint64_t start, size; /* a size of 0 reaches to the next symbol */
    const char *name;
    unsigned rank; /* among aliases, the lowest is shown; SYMBOL_LABEL and up are labels */
};

enum {
    SYMBOL_LABEL = 8
};

typedef ARRAY(struct symbol) symbol_list;

bool elf_object_open(struct object *object);
void elf_object_symbols(struct object *object, symbol_list *symbols);
void elf_object_link(const struct object *object, uint64_t address, uint8_t *code, size_t size);
void elf_object_leave_out(const struct object *object, uint64_t address,
                          struct code_identity *identity);
const char *elf_object_interpreter(const struct object *object);

/* The link address that a map-in record's start stands for, by pmcstat's rule for that version. */
uint64_t elf_object_anchor(const struct object *object, enum elf_placement placement);

bool pe_object_open(struct object *object);
void pe_object_symbols(struct object *object, symbol_list *symbols);
void pe_object_leave_out(const struct object *object, uint64_t address,
                         struct code_identity *identity);

size_t dwarf_source_frames(struct object *object, uint64_t address, struct source_frame *frames);
void dwarf_reader_free(struct dwarf_reader *reader);

/* The PDB file that belongs to a PE file and lies beside it or where it was built, or NULL. */
char *llvm_find_pdb(const struct object *object);
void llvm_pdb_symbols(struct object *object, const char *pdb, symbol_list *symbols);
size_t llvm_source_frames(struct object *object, uint64_t address, struct source_frame *frames);
void llvm_reader_free(struct llvm_reader *reader);

#endif
