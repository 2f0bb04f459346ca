/*
 * usage: check_sites lengths < OBJDUMP_OUTPUT
 *        check_sites rules FILE...
 * The first compares the decoder with `objdump -d -w`. The second compares the rule for every
 * instruction that has an rsp-based CFI row with that row, on a clean and on a stale stack.
 */
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdio.h>

#include "arch/x86_64/unwind/unwind.h"
#include "host/util/memory.h"

enum {
    STACK_WORDS = 1 << 16,
    DWARF_RSP = 7,
};

static bool is_prefix(uint8_t byte)
{
    static const uint8_t prefixes[] = {0x26, 0x2E, 0x36, 0x3E, 0x64, 0x65,
                                       0x66, 0x67, 0xF0, 0xF2, 0xF3};

    return memchr(prefixes, byte, sizeof prefixes);
}

static int check_lengths(void)
{
    uint64_t count = 0, wrong = 0;
    char line[4096];

    while (fgets(line, sizeof(line), stdin)) {
        char *bytes = strstr(line, ":\t"), *text = bytes ? strchr(bytes + 2, '\t') : NULL;
        uint8_t code[DECODE_READ_BYTES + 16] = {0};
        struct instruction instruction;
        unsigned length = 0;

        /* objdump prints a stray prefix on its own, and FWAIT together with what follows. */
        if (!text || strstr(text, "(bad)") || strstr(text, ".byte") || strstr(text, "rex") ||
            strncmp(bytes + 2, "9b", 2) == 0)
            continue;
        for (char *rest = bytes + 2; length < 16 && rest < text && *rest != ' '; rest += 3)
            code[length++] = (uint8_t)strtoul(rest, NULL, 16);
        if (length <= 2 && is_prefix(code[0]) && is_prefix(code[length - 1]))
            continue;
        count++;
        if ((!decode(code, &instruction) || instruction.length != length) && wrong++ < 10)
            fputs(line, stderr);
    }
    printf("instructions %lu wrong %lu\n", count, wrong);
    return 0;
}

static struct {
    uint64_t sites, right, none, wrong, wrong_on_stale;
} tally;

static uint64_t stack[STACK_WORDS] __attribute__((aligned(16)));

/* The caller that the unwinder finds, where each stack word is `filler` but for the true slot. */
static uint64_t first_caller(struct unwinder *unwinder, uint64_t pc, size_t words, uint64_t truth,
                             uint64_t filler)
{
    uint64_t registers[REGISTER_COUNT] = {0}, frames[2] = {0};
    size_t slot = STACK_WORDS / 2 + 1, first = slot - words;

    for (size_t i = first; i < slot + 512; i++)
        stack[i] = filler;
    stack[slot] = truth;
    registers[RSP] = (uintptr_t)&stack[first];
    rule_cache_init(&unwinder->cache, unwinder->cache.sets, 64);
    unwind(unwinder, registers, pc, frames, frames + 2);
    return frames[1];
}

static bool slot_offset(Dwarf_CFI *cfi, uint64_t address, size_t *words)
{
    Dwarf_Frame *frame;
    Dwarf_Op *operations;
    size_t count = 0;

    if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) != 0)
        return false;

    bool is_plain = dwarf_frame_cfa(frame, &operations, &count) == 0 && count == 1 &&
                    operations->atom == DW_OP_bregx && operations->number == DWARF_RSP &&
                    operations->number2 - 8 < STACK_WORDS * 4;

    *words = is_plain ? operations->number2 / 8 - 1 : 0;
    free(frame);
    return is_plain;
}

static void check_function(Dwarf_CFI *cfis[2], struct unwinder *unwinder, const uint8_t *code,
                           uint64_t address, uint64_t size, uint64_t calls)
{
    struct instruction instruction;
    size_t words;

    for (uint64_t at = 0; at < size && decode(code + at, &instruction); at += instruction.length) {
        bool is_padding = instruction.opcode == 0x90 || instruction.opcode == (OPCODE_0F | 0x1F) ||
                          instruction.opcode == 0xCC;

        if (is_padding || !(slot_offset(cfis[0], address + at, &words) ||
                            slot_offset(cfis[1], address + at, &words)))
            continue;

        uint64_t clean = first_caller(unwinder, (uintptr_t)code + at, words, calls + 8, 0);
        uint64_t stale = first_caller(unwinder, (uintptr_t)code + at, words, calls + 8, calls + 24);

        tally.sites++;
        ++*(clean == calls + 8 ? &tally.right : clean ? &tally.wrong : &tally.none);
        tally.wrong_on_stale += stale == calls + 24;
    }
}

static void check_module(Dwfl_Module *module)
{
    static const uint8_t calls[64] = {[6] = 0xFF, 0xD0, 0xCC, [22] = 0xFF, 0xD0, 0xCC};
    static struct unwinder unwinder;
    static uint64_t cache[8] __attribute__((aligned(16)));
    Dwarf_Addr bias, address;
    Dwarf_CFI *cfis[2] = {dwfl_module_dwarf_cfi(module, &bias), dwfl_module_eh_cfi(module, &bias)};
    Elf *elf = dwfl_module_getelf(module, &bias);
    GElf_Shdr header;
    GElf_Sym symbol;
    GElf_Word section;

    for (int i = 1; i < dwfl_module_getsymtab(module); i++) {
        dwfl_module_getsym_info(module, i, &symbol, &address, &section, NULL, NULL);

        Elf_Scn *scn = GELF_ST_TYPE(symbol.st_info) == STT_FUNC ? elf_getscn(elf, section) : NULL;
        Elf_Data *data = scn && gelf_getshdr(scn, &header) ? elf_getdata(scn, NULL) : NULL;

        if (!data || !data->d_buf)
            continue;

        const struct address_range code[] = {
            {(uintptr_t)data->d_buf, (uintptr_t)data->d_buf + data->d_size},
            {(uintptr_t)calls, (uintptr_t)calls + sizeof(calls)}};
        const struct stack_range range = {(uintptr_t)stack, (uintptr_t)(stack + STACK_WORDS),
                                          (uintptr_t)(stack + STACK_WORDS)};
        const struct unwind_space space = {code, &range, 2, 1, NULL};

        memset(&unwinder, 0, sizeof(unwinder));
        unwinder_init(&unwinder, &space, cache, sizeof(cache));
        unwinder.work_limit = INT32_MAX;
        check_function(cfis, &unwinder,
                       (const uint8_t *)data->d_buf + (address - bias - header.sh_addr),
                       address - bias, symbol.st_size, (uintptr_t)calls);
    }
}

static int no_other_file(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
                         const char *file, const char *link, GElf_Word crc, char **found)
{
    (void)module, (void)user, (void)name, (void)base, (void)file, (void)link, (void)crc,
        (void)found;
    return -1;
}

int main(int argc, char **argv)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = no_other_file,
                                             .section_address = dwfl_offline_section_address};

    if (argc == 2)
        return check_lengths();
    for (int i = 2; i < argc; i++) {
        Dwfl *session = dwfl_begin(&callbacks);
        Dwfl_Module *module = dwfl_report_offline(session, "", argv[i], -1);

        if (!module)
            return 1;
        dwfl_report_end(session, NULL, NULL);
        check_module(module);
        dwfl_end(session);
    }
    printf("sites %lu right %.3f none %.3f wrong %.3f stale %.3f\n", tally.sites,
           100.0 * (double)tally.right / (double)tally.sites,
           100.0 * (double)tally.none / (double)tally.sites,
           100.0 * (double)tally.wrong / (double)tally.sites,
           100.0 * (double)tally.wrong_on_stale / (double)tally.sites);
    return 0;
}
