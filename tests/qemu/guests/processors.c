/* usage: processors [INSTRUCTIONS [WAKE_UPS]]. Each CPU does its own work, by MP services. */
#include "tests/qemu/guests/work.h"

struct mp_services {
    void *count, *describe;
    EFI_STATUS(EFIAPI *start_all)
    (struct mp_services *self, void(EFIAPI *run)(void *), BOOLEAN in_turn, EFI_EVENT done,
     UINTN timeout_us, void *argument, UINTN **failed);
};

WORKER(boot_work)
WORKER(other_work)

static EFIAPI void on_other_cpu(void *instructions)
{
    other_work(*(UINT64 *)instructions);
    __asm__ volatile(""); /* no tail call */
}

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    EFI_GUID guid = {0x3FDDA605, 0xA76E, 0x4F46, {0xAD, 0x29, 0x12, 0xF4, 0x53, 0x1B, 0x3D, 0x08}};
    struct mp_services *services;

    InitializeLib(image, system);

    UINT64 instructions = number_argument(image, 1, 5000000);
    EFI_STATUS status = LibLocateProtocol(&guid, (void **)&services);

    for (UINT64 left = number_argument(image, 2, 4); left && !EFI_ERROR(status); left--) {
        boot_work(instructions);
        status = services->start_all(services, on_other_cpu, FALSE, NULL,
                                     number_argument(image, 3, 0), &instructions, NULL);
    }
    return status;
}
