#ifndef ARCH_X86_64_PAGING_H
#define ARCH_X86_64_PAGING_H

#include <stdbool.h>
#include <stdint.h>

/* Whether the current page tables map an address. They must be identity-mapped, as under UEFI. */
bool identity_tables_map(uint64_t address);

#endif
