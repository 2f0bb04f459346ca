/*
 * usage: check_sites lengths < OBJDUMP_OUTPUT
 *        check_sites rules FILE...
 * The first compares the decoder with `objdump -d -w`. The second compares the rule for every
 * instruction that has an rsp-based CFI row with that row, on a clean and on a stale stack.
 */
#include <stdio.h>

#include "arch/x86_64/unwind/unwind.h"
#include "host/util/memory.h"
#include "tests/support/cfi.h"

enum {
    STACK_WORDS = 1 << 16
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

static void check_site(struct unwinder *unwinder, const uint8_t *code, size_t words, uint64_t calls)
{
    const uint64_t clean = first_caller(unwinder, (uintptr_t)code, words, calls + 8, 0);
    const uint64_t stale = first_caller(unwinder, (uintptr_t)code, words, calls + 8, calls + 24);

    tally.sites++;
    ++*(clean == calls + 8 ? &tally.right : clean ? &tally.wrong : &tally.none);
    tally.wrong_on_stale += stale == calls + 24;
}

static void check_section(const struct cfi_file *file, const uint8_t *bytes, uint64_t address,
                          size_t size)
{
    static const uint8_t calls[64] = {[6] = 0xFF, 0xD0, 0xCC, [22] = 0xFF, 0xD0, 0xCC};
    static struct unwinder unwinder;
    static uint64_t cache[8] __attribute__((aligned(16)));
    const struct address_range code[] = {{(uintptr_t)bytes, (uintptr_t)bytes + size},
                                         {(uintptr_t)calls, (uintptr_t)calls + sizeof(calls)}};
    const struct stack_range range = {(uintptr_t)stack, (uintptr_t)(stack + STACK_WORDS),
                                      (uintptr_t)(stack + STACK_WORDS)};
    const struct unwind_space space = {code, &range, 2, 1, NULL, NULL};
    struct instruction instruction;
    struct cfi_row row;

    memset(&unwinder, 0, sizeof(unwinder));
    unwinder_init(&unwinder, &space, cache, sizeof(cache));
    unwinder.work_limit = INT32_MAX;
    for (size_t at = 0; at < size; at += instruction.length) {
        if (!cfi_find_row(file, address + at, &row) || !decode(bytes + at, &instruction)) {
            instruction.length = 1;
            continue;
        }

        const bool is_padding = instruction.opcode == 0x90 ||
                                instruction.opcode == (OPCODE_0F | 0x1F) ||
                                instruction.opcode == 0xCC;

        if (!is_padding && row.is_from_rsp && row.words < STACK_WORDS / 2)
            check_site(&unwinder, bytes + at, row.words, (uintptr_t)calls);
    }
}

int main(int argc, char **argv)
{
    struct cfi_file file;
    GElf_Shdr header;

    if (argc == 2)
        return check_lengths();
    for (int i = 2; i < argc; i++) {
        if (!cfi_open(&file, argv[i]))
            return 1;
        for (Elf_Scn *section = NULL; (section = cfi_next_code(&file, section, &header));) {
            const Elf_Data *data = elf_getdata(section, NULL);

            if (data && data->d_buf)
                check_section(&file, data->d_buf, header.sh_addr, data->d_size);
        }
        dwfl_end(file.session);
    }
    printf("sites %lu right %.3f none %.3f wrong %.3f stale %.3f\n", tally.sites,
           100.0 * (double)tally.right / (double)tally.sites,
           100.0 * (double)tally.none / (double)tally.sites,
           100.0 * (double)tally.wrong / (double)tally.sites,
           100.0 * (double)tally.wrong_on_stale / (double)tally.sites);
    return 0;
}
