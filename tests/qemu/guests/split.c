/* usage: split [ROUND [ROUNDS]]. Each round is split 60/30/10; the last part has interrupts off. */
#include "tests/qemu/guests/work.h"

WORKER(sixty)
WORKER(thirty)
WORKER(ten)

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    InitializeLib(image, system);

    const UINT64 round = number_argument(image, 1, 10000000),
                 rounds = number_argument(image, 2, 10);

    for (UINT64 i = 0; i < rounds; i++) {
        sixty(round / 10 * 6);
        thirty(round / 10 * 3);
        __asm__ volatile("cli");
        ten(round / 10);
        __asm__ volatile("sti");
    }
    return EFI_SUCCESS;
}
