/*
 * A hash of x86-64 code that does not depend on where the code was loaded, so that the host can
 * find the file it came from. Absolute addresses count as zero, and trailing zeros do not count.
 *
 * The operand of a movabs that looks like an address is always left out: loaders such as GRUB's
 * keep no relocation table, and EDK2 patches some of these operands as it runs.
 */
#ifndef FORMAT_CODE_IDENTITY_H
#define FORMAT_CODE_IDENTITY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct code_identity {
    const uint8_t *code;
    size_t size;
    unsigned __int128 sum;
};

/* Without a relocation table, loads and stores at a 64-bit address are recognised as well. */
void code_identity_start(struct code_identity *identity, const uint8_t *code, size_t size,
                         bool has_relocation_table);

/* Leaves out one field of the relocation table. Any order will do; fields outside are ignored. */
void code_identity_relocation(struct code_identity *identity, uint64_t offset, unsigned width);

/* Is 0 only for code that is all zeros. */
uint64_t code_identity_finish(const struct code_identity *identity);

#endif
