/* Prints how many images the firmware says are loaded. */
#include <efi.h>
#include <efilib.h>

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system);

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    EFI_HANDLE *handles;
    UINTN count = 0;

    InitializeLib(image, system);

    const EFI_STATUS status =
        LibLocateHandle(ByProtocol, &LoadedImageProtocol, NULL, &count, &handles);

    Print(L"images %ld\n", count);
    return status;
}
