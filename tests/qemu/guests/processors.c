/* usage: processors [INSTRUCTIONS [WAKE_UPS]]. Each CPU does its own work, by MP services. */
#include "tests/qemu/guests/mp_services.h"
#include "tests/qemu/guests/work.h"

WORKER(boot_work)
WORKER(other_work)

static EFIAPI void on_other_cpu(void *instructions)
{
    other_work(*(UINT64 *)instructions);
    __asm__ volatile(""); /* no tail call */
}

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    struct mp_services *services;

    InitializeLib(image, system);

    UINT64 instructions = number_argument(image, 1, 5000000);
    EFI_STATUS status = find_mp_services(&services);

    for (UINT64 left = number_argument(image, 2, 4); left && !EFI_ERROR(status); left--) {
        boot_work(instructions);
        status = services->start_all(services, on_other_cpu, FALSE, NULL,
                                     number_argument(image, 3, 0), &instructions, NULL);
    }
    return status;
}
