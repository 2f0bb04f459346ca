#include "host/symbols/pe_object.h"

#include "host/symbols/llvm.h"

enum {
    CLASS_EXTERNAL = 2,
    CLASS_STATIC = 3,
};

struct __attribute__((packed)) coff_symbol {
    union {
        char name[8];
        struct __attribute__((packed)) {
            uint32_t zero, offset; /* in the string table */
        };
    };
    uint32_t value;
    int16_t section; /* from 1 */
    uint16_t type;
    uint8_t storage_class, auxiliary_count;
};

static uint64_t strings_offset(const struct object *object)
{
    return object->pe.header->symbol_table +
           (uint64_t)object->pe.header->symbol_count * sizeof(struct coff_symbol);
}

static const char *long_name(const struct object *object, uint64_t offset)
{
    offset += strings_offset(object);
    if (offset >= object->size || !memchr(object->bytes + offset, 0, object->size - offset))
        return "";
    return (const char *)object->bytes + offset;
}

bool pe_object_open(struct object *object)
{
    if (!pe_open(&object->pe, object->bytes, object->size, false))
        return false;

    const struct pe_header *header = object->pe.header;

    if (header->symbol_table && header->symbol_count && strings_offset(object) <= object->size)
        object->worth = WORTH_SYMBOLS;
    for (size_t i = 0; i < header->section_count; i++) {
        const struct pe_section *section = &object->pe.sections[i];
        uint64_t offset = MIN(section->file_offset, object->size);
        char name[sizeof(section->name) + 1] = "";

        memcpy(name, section->name, sizeof(section->name));
        if (*name == '/' &&
            strcmp(long_name(object, strtoul(name + 1, NULL, 10)), ".debug_info") == 0)
            object->worth = WORTH_LINES;
        array_push(&object->sections,
                   (struct object_section){
                       header->image_base + section->address, section->size, object->bytes + offset,
                       MIN(MIN(section->file_size, section->size), object->size - offset), i,
                       pe_section_is_code(section)});
    }
    if (object->worth < WORTH_LINES)
        llvm_find_pdb(object);
    if (object->pdb_verdict == PDB_MATCHES)
        object->worth = WORTH_LINES;
    return true;
}

static void add_coff_symbols(struct object *object, symbol_list *symbols)
{
    const struct pe_header *header = object->pe.header;

    if (!header->symbol_table || strings_offset(object) > object->size)
        return;

    const struct coff_symbol *table = (const void *)(object->bytes + header->symbol_table);

    for (uint64_t i = 0; i < header->symbol_count; i += 1u + table[i].auxiliary_count) {
        const struct coff_symbol *symbol = &table[i];
        char short_name[sizeof(symbol->name) + 1] = "";

        memcpy(short_name, symbol->name, sizeof(symbol->name));

        const char *name = symbol->zero ? intern_copy(object->names, short_name)
                                        : long_name(object, symbol->offset);

        /* The linker's own marks, such as _text, share an address with the first function. */
        if (symbol->section > 0 && (size_t)symbol->section <= object->sections.count &&
            *name != '.' &&
            (symbol->storage_class == CLASS_EXTERNAL || symbol->storage_class == CLASS_STATIC))
            array_push(symbols,
                       (struct symbol){
                           object->sections.items[symbol->section - 1].address + symbol->value, 0,
                           name, !symbol->type * 2u + (symbol->storage_class != CLASS_EXTERNAL)});
    }
}

void pe_object_symbols(struct object *object, symbol_list *symbols)
{
    if (!object->pdb)
        llvm_find_pdb(object);
    if (object->pdb_verdict == PDB_MATCHES)
        llvm_pdb_symbols(object, symbols);
    add_coff_symbols(object, symbols);
}

struct relocated {
    struct code_identity *identity;
    uint64_t start;
};

static void leave_out(void *context, uint32_t address, unsigned width)
{
    const struct relocated *code = context;

    code_identity_relocation(code->identity, address - code->start, width);
}

void pe_object_leave_out(const struct object *object, uint64_t address,
                         struct code_identity *identity)
{
    pe_relocations(&object->pe, leave_out,
                   &(struct relocated){identity, address - object->pe.header->image_base});
}
