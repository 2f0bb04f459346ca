/* The compiler's own unwind tables, read by libdw: the reference for our unwinder. */
#ifndef TESTS_SUPPORT_CFI_H
#define TESTS_SUPPORT_CFI_H

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdbool.h>
#include <stdlib.h>

enum {
    DWARF_RSP = 7
};

struct cfi_file {
    Dwfl *session;
    Elf *elf;
    Dwarf_CFI *tables[2];
};

struct cfi_row {
    bool is_from_rsp;
    uint64_t words; /* then from there to the return address */
};

static inline int no_other_file(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
                                const char *file, const char *link, GElf_Word crc, char **found)
{
    (void)module, (void)user, (void)name, (void)base, (void)file, (void)link, (void)crc,
        (void)found;
    return -1;
}

static inline bool cfi_open(struct cfi_file *file, const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = no_other_file,
                                             .section_address = dwfl_offline_section_address};

    *file = (struct cfi_file){.session = dwfl_begin(&callbacks)};

    Dwfl_Module *module = dwfl_report_offline(file->session, "", path, -1);
    Dwarf_Addr bias;

    dwfl_report_end(file->session, NULL, NULL);
    if (!module)
        return false;
    file->tables[0] = dwfl_module_dwarf_cfi(module, &bias);
    file->tables[1] = dwfl_module_eh_cfi(module, &bias);
    file->elf = dwfl_module_getelf(module, &bias);
    return true;
}

static inline bool cfi_find_row(const struct cfi_file *file, uint64_t address, struct cfi_row *row)
{
    for (size_t i = 0; i < 2; i++) {
        Dwarf_Frame *frame;
        Dwarf_Op *operations;
        size_t count = 0;

        if (!file->tables[i] || dwarf_cfi_addrframe(file->tables[i], address, &frame) != 0)
            continue;

        *row = (struct cfi_row){0};
        if (dwarf_frame_cfa(frame, &operations, &count) == 0 && count == 1 &&
            operations->atom == DW_OP_bregx && operations->number == DWARF_RSP)
            *row = (struct cfi_row){true, operations->number2 / 8 - 1};
        free(frame);
        return true;
    }
    return false;
}

/* The code section after `section`, or the first one for NULL. */
static inline Elf_Scn *cfi_next_code(const struct cfi_file *file, Elf_Scn *section,
                                     GElf_Shdr *header)
{
    while ((section = elf_nextscn(file->elf, section)) &&
           !(gelf_getshdr(section, header)->sh_flags & SHF_EXECINSTR))
        continue;
    return section;
}

#endif
