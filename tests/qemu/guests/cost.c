/*
 * usage: cost DEPTH [1]. Prints the instructions that sampling adds to a loop so many calls deep.
 * It reads a counter of the emulated Intel PMU, or with 1 the clock of --pmu none.
 */
#include "tests/qemu/guests/work.h"

enum {
    INSTRUCTIONS = 100000000
};

static BOOLEAN uses_tsc;

WORKER(measured)

static UINT64 read_counter(void)
{
    return uses_tsc ? __builtin_ia32_rdtsc() : __builtin_ia32_rdpmc(3);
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

    const UINT64 depth = number_argument(image, 1, 0);

    uses_tsc = number_argument(image, 2, 0) != 0;
    __asm__ volatile("cli");

    /* Intel's fourth counter, which the agent leaves running in its handler. */
    if (!uses_tsc)
        __asm__ volatile("wrmsr" : : "c"(0x189), "a"(0x4300C0), "d"(0));

    const UINT64 added = descend(depth);

    __asm__ volatile("sti");
    Print(L"added %lu\n", added);
    return EFI_SUCCESS;
}
