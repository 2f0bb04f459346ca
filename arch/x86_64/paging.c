#include "arch/x86_64/paging.h"

#include "arch/x86_64/descriptors.h"

#define FRAME_MASK UINT64_C(0x00007FFFFFFFF000) /* without memory-encryption bits */

enum {
    PRESENT = 0x1,
    LARGE = 0x80,
    CR4_FIVE_LEVELS = 1 << 12,
};

bool identity_tables_map(uint64_t address)
{
    uint64_t entry = READ_CONTROL(cr3);

    for (unsigned shift = READ_CONTROL(cr4) & CR4_FIVE_LEVELS ? 48 : 39;; shift -= 9) {
        entry = ((const volatile uint64_t *)(entry & FRAME_MASK))[address >> shift & 511];
        if (!(entry & PRESENT) || shift == 12 || (entry & LARGE))
            return entry & PRESENT;
    }
}
