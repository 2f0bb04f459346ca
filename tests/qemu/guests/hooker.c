/* Hooks ExitBootServices for good, as a resident driver would. The hook prints "@@" and goes on. */
#include "tests/qemu/guests/work.h"

struct hook {
    UINT8 code[16];
    EFI_EXIT_BOOT_SERVICES found;
};

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    /* push %rdx; mov $0x3F8, %dx; mov $'@', %al; out; out; pop %rdx; jmp *found(%rip) */
    const struct hook wanted = {
        {0x52, 0x66, 0xBA, 0xF8, 0x03, 0xB0, '@', 0xEE, 0xEE, 0x5A, 0xFF, 0x25, 0, 0, 0, 0},
        system->BootServices->ExitBootServices};
    void *hook;

    InitializeLib(image, system);
    if (EFI_ERROR(BS->AllocatePool(EfiBootServicesCode, sizeof wanted, &hook)))
        return EFI_OUT_OF_RESOURCES;
    *(struct hook *)hook = wanted;
    BS->ExitBootServices = (EFI_EXIT_BOOT_SERVICES)hook;
    return EFI_SUCCESS;
}
