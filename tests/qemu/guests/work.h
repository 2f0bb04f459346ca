/* Loops whose instruction counts are known, for the guests. */
#ifndef TESTS_QEMU_GUESTS_WORK_H
#define TESTS_QEMU_GUESTS_WORK_H

#include <efi.h>
#include <efilib.h>

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system);

/* Retires `instructions`, an even number, in the function that uses it. */
#define BURN(instructions)                                                                         \
    do {                                                                                           \
        UINT64 turns_ = (instructions) / 2;                                                        \
        __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns_) : : "cc", "memory");                   \
    } while (0)

/* A function of its own, which the compiler neither inlines nor merges with another. */
#define WORKER(name)                                                                               \
    static __attribute__((noinline)) void name(UINT64 instructions)                                \
    {                                                                                              \
        __asm__ volatile("# " #name);                                                              \
        BURN(instructions);                                                                        \
    }

/* Word `index` of the load options, where 0 is the program's name; or an empty string. */
static inline const CHAR16 *argument(EFI_HANDLE image, UINTN index)
{
    EFI_LOADED_IMAGE *loaded;

    BS->HandleProtocol(image, &LoadedImageProtocol, (void **)&loaded);

    const CHAR16 *text = loaded->LoadOptionsSize ? loaded->LoadOptions : L"";

    for (; *text && index; text++)
        index -= *text == ' ';
    return text;
}

static inline UINT64 number_argument(EFI_HANDLE image, UINTN index, UINT64 fallback)
{
    const CHAR16 *text = argument(image, index);

    return *text ? Atoi(text) : fallback;
}

#endif
