#include <elfutils/libdwelf.h>
#include <gelf.h>

#include "host/symbols/elf_object.h"
#include "host/util/output.h"

enum {
    PE_SECTION_ALIGNMENT = 4096
};

static uint64_t aligned(uint64_t address, uint64_t alignment)
{
    return alignment > 1 ? (address + alignment - 1) / alignment * alignment : address;
}

/* An ET_REL file has no addresses. It gets those of grub-mkimage: the code, then the data. */
static void lay_out(struct object *object)
{
    uint64_t next = 0;
    GElf_Shdr header;

    for (int pass = 0; pass < 2; pass++, next = aligned(next, PE_SECTION_ALIGNMENT)) {
        array_each (section, &object->sections) {
            if (section->is_code == !pass &&
                gelf_getshdr(elf_getscn(object->elf, section->index), &header)) {
                section->address = aligned(next, header.sh_addralign);
                next = section->address + section->size;
            }
        }
    }
}

static void read_build_id(struct object *object)
{
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(object->elf, &id);
    struct output text = {0};

    for (ssize_t i = 0; i < size; i++)
        output_printf(&text, "%02x", ((const uint8_t *)id)[i]);
    object->build_id = size > 1 ? output_take(&text) : NULL;
    output_close(&text);
}

bool elf_object_open(struct object *object)
{
    GElf_Ehdr file;
    GElf_Shdr header;
    size_t names;

    if (object->size < sizeof(Elf64_Ehdr) || memcmp(object->bytes, ELFMAG, SELFMAG) != 0)
        return false;
    elf_version(EV_CURRENT);
    object->elf = elf_memory((char *)object->bytes, object->size);
    if (!gelf_getehdr(object->elf, &file) || elf_getshdrstrndx(object->elf, &names) != 0)
        return false;
    for (Elf_Scn *scn = NULL;
         (scn = elf_nextscn(object->elf, scn)) && gelf_getshdr(scn, &header);) {
        const char *name = elf_strptr(object->elf, names, header.sh_name);
        bool is_stored = header.sh_type != SHT_NOBITS && header.sh_offset <= object->size &&
                         header.sh_size <= object->size - header.sh_offset;

        if (name && (strcmp(name, ".debug_info") == 0 || strcmp(name, ".zdebug_info") == 0))
            object->worth = WORTH_LINES;
        if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
            object->worth =
                MAX(object->worth, header.sh_type == SHT_SYMTAB ? WORTH_SYMBOLS : WORTH_EXPORTS);
        if ((header.sh_flags & SHF_ALLOC) && header.sh_addr + header.sh_size >= header.sh_addr)
            array_push(&object->sections, (struct object_section){
                                              header.sh_addr, header.sh_size,
                                              is_stored ? object->bytes + header.sh_offset : NULL,
                                              is_stored ? header.sh_size : 0, elf_ndxscn(scn),
                                              (header.sh_flags & SHF_EXECINSTR) && header.sh_size});
    }
    object->relocatable = file.e_type == ET_REL;
    if (object->relocatable)
        lay_out(object);
    read_build_id(object);
    return true;
}

static const struct object_section *section_numbered(const struct object *object, size_t index)
{
    array_each (section, &object->sections) {
        if (section->index == index)
            return section;
    }
    return NULL;
}

static bool symbol_address(const struct object *object, const GElf_Sym *symbol, uint64_t *address)
{
    const struct object_section *section =
        object->relocatable ? section_numbered(object, symbol->st_shndx) : NULL;

    *address = symbol->st_value + (section ? section->address : 0);
    return symbol->st_shndx != SHN_UNDEF && (section || !object->relocatable);
}

void elf_object_symbols(struct object *object, symbol_list *symbols)
{
    GElf_Shdr header;
    GElf_Sym symbol;

    for (Elf_Scn *scn = NULL;
         (scn = elf_nextscn(object->elf, scn)) && gelf_getshdr(scn, &header);) {
        Elf_Data *data = header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM
                             ? elf_getdata(scn, NULL)
                             : NULL;

        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            unsigned type = GELF_ST_TYPE(symbol.st_info), binding = GELF_ST_BIND(symbol.st_info);
            const char *name = elf_strptr(object->elf, header.sh_link, symbol.st_name);
            uint64_t address;

            /* Assembly routines are often bare labels. Those with a dot are inside one. */
            bool is_label =
                type == STT_NOTYPE && name && !strchr(name, '.') && symbol.st_shndx < SHN_LORESERVE;

            if (name && (type == STT_FUNC || is_label) && symbol_address(object, &symbol, &address))
                array_push(symbols, (struct symbol){address, symbol.st_size, name,
                                                    (is_label ? SYMBOL_LABEL : 0u) +
                                                        (binding != STB_GLOBAL)});
        }
    }
}

typedef void relocation_visitor(void *context, uint64_t place, unsigned type,
                                const uint64_t *target);

static void each_relocation(const struct object *object, relocation_visitor *visit, void *context)
{
    GElf_Shdr header;
    GElf_Rela entry;
    GElf_Sym symbol;

    for (Elf_Scn *scn = NULL;
         (scn = elf_nextscn(object->elf, scn)) && gelf_getshdr(scn, &header);) {
        const struct object_section *section = section_numbered(object, header.sh_info);

        if (header.sh_type != SHT_RELA ||
            (header.sh_info ? !section || !section->is_code : object->relocatable))
            continue;

        Elf_Data *entries = elf_getdata(scn, NULL);
        Elf_Data *table = elf_getdata(elf_getscn(object->elf, header.sh_link), NULL);

        for (int i = 0; entries && gelf_getrela(entries, i, &entry); i++) {
            uint64_t target = 0;
            bool is_known = table && gelf_getsym(table, (int)GELF_R_SYM(entry.r_info), &symbol) &&
                            symbol_address(object, &symbol, &target);

            target += (uint64_t)entry.r_addend;
            visit(context, entry.r_offset + (object->relocatable && section ? section->address : 0),
                  (unsigned)GELF_R_TYPE(entry.r_info), is_known ? &target : NULL);
        }
    }
}

struct code_window {
    uint64_t address;
    uint8_t *code;
    size_t size;
    struct code_identity *identity;
};

static void link_field(void *context, uint64_t place, unsigned type, const uint64_t *target)
{
    const struct code_window *window = context;
    uint64_t offset = place - window->address;

    if (target && (type == R_X86_64_PC32 || type == R_X86_64_PLT32) && offset < window->size &&
        window->size - offset >= 4)
        memcpy(window->code + offset, &(uint32_t){(uint32_t)(*target - place)}, 4);
}

void elf_object_link(const struct object *object, uint64_t address, uint8_t *code, size_t size)
{
    each_relocation(object, link_field, &(struct code_window){address, code, size, NULL});
}

static void leave_out_field(void *context, uint64_t place, unsigned type, const uint64_t *target)
{
    const struct code_window *window = context;
    bool is_wide = type == R_X86_64_64 || type == R_X86_64_RELATIVE;

    (void)target;
    if (is_wide || type == R_X86_64_32 || type == R_X86_64_32S)
        code_identity_relocation(window->identity, place - window->address, is_wide ? 8 : 4);
}

void elf_object_leave_out(const struct object *object, uint64_t address,
                          struct code_identity *identity)
{
    each_relocation(object, leave_out_field,
                    &(struct code_window){.address = address, .identity = identity});
}

const char *elf_object_interpreter(const struct object *object)
{
    GElf_Phdr segment;

    for (int i = 0; gelf_getphdr(object->elf, i, &segment); i++) {
        if (segment.p_type == PT_INTERP && segment.p_offset < object->size &&
            memchr(object->bytes + segment.p_offset, 0, object->size - segment.p_offset))
            return (const char *)object->bytes + segment.p_offset;
    }
    return NULL;
}

uint64_t elf_object_anchor(const struct object *object, enum elf_placement placement)
{
    GElf_Ehdr file;
    GElf_Phdr segment;

    if (placement == ELF_ENTRY && gelf_getehdr(object->elf, &file))
        return file.e_entry;
    if (placement == ELF_SLIDE || !gelf_getehdr(object->elf, &file) ||
        (placement == ELF_MAP_IN_9 && file.e_type != ET_EXEC))
        return 0;
    for (int i = 0; gelf_getphdr(object->elf, i, &segment); i++) {
        uint64_t alignment = MAX(segment.p_align, 1U);

        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
            (placement == ELF_MAP_IN_10 || segment.p_offset < alignment))
            return segment.p_vaddr - segment.p_vaddr % alignment;
    }
    return 0;
}
