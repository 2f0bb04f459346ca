/* usage: cost DEPTH. Prints the instructions that sampling adds to a loop so many calls deep. */
#include "tests/qemu/guests/work.h"

enum {
    INSTRUCTIONS = 100000000
};

WORKER(measured)

static UINT64 read_counter(void)
{
    UINT64 low, high;

    __asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(3));
    return high << 32 | low;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static __attribute__((noinline)) UINT64 descend(UINT64 depth)
{
    if (depth) {
        const volatile UINT64 added = descend(depth - 1);

        return added;
    }
    measured(INSTRUCTIONS / 10); /* warms the rules */

    const UINT64 before = read_counter();

    measured(INSTRUCTIONS);
    return read_counter() - before - INSTRUCTIONS;
}

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    InitializeLib(image, system);

    /* Intel's fourth counter, which the agent leaves running in its handler. */
    __asm__ volatile("cli; wrmsr" : : "c"(0x189), "a"(0x4300C0), "d"(0));

    const UINT64 added = descend(number_argument(image, 1, 0));

    __asm__ volatile("sti");
    Print(L"added %lu\n", added);
    return EFI_SUCCESS;
}
