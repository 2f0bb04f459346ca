/* A GNU-EFI program that links the library, and profiles one region of itself. */
#include "include/pmckit.h"
#include "tests/qemu/guests/work.h"

enum {
    STACK_BYTES = 32 * 1024
};

WORKER(outside)
WORKER(inside)

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    static char memory[8 * PMCKIT_CPU_MEMORY];
    const char *top = __builtin_frame_address(0);
    EFI_LOADED_IMAGE *loaded;

    InitializeLib(image, system);
    BS->HandleProtocol(image, &LoadedImageProtocol, (void **)&loaded);

    const char *base = loaded->ImageBase;

    outside(100000000);
    if (!pmckit_init(&(struct pmckit_config){.memory = memory,
                                             .memory_size = sizeof memory,
                                             .code = {base, base + loaded->ImageSize},
                                             .stack = {top - STACK_BYTES, top},
                                             .options = "--serial com3"}))
        Print(L"%a\n", pmckit_error());
    inside(400000000);
    pmckit_exit(0);
    outside(100000000);
    Print(L"finished\n");
    return EFI_SUCCESS;
}
