/* A boot loader that fails at once. */
#include "tests/qemu/guests/work.h"

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    (void)image;
    (void)system;
    return EFI_LOAD_ERROR;
}
