/* The option ROM that enters the shim under UEFI. It returns as the shim's guest. */
#include <efi.h>

#include "vpmu/shim/layout.h"

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system);

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    void (*const enter)(void *low_pages) = (void (*)(void *))(SHIM_ADDRESS + SHIM_LONG_ENTRY);
    EFI_PHYSICAL_ADDRESS pages = 0x80000;
    const EFI_STATUS status = system->BootServices->AllocatePages(
        AllocateMaxAddress, EfiBootServicesData, SHIM_LOW_PAGES, &pages);

    (void)image;
    if (EFI_ERROR(status))
        return status;
    enter((void *)pages);
    system->BootServices->FreePages(pages, SHIM_LOW_PAGES);
    return EFI_ABORTED; /* so that it is unloaded */
}
