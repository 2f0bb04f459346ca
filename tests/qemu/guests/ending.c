/* usage: ending fail|crash|triple|hang|halt|exit. It works for a while, and then ends that way. */
#include "tests/qemu/guests/work.h"

WORKER(before_the_end)

static void write_port(UINT16 port, UINT8 value)
{
    __asm__ volatile("outb %0, %1" : : "a"(value), "d"(port));
}

/* A stand-in for an OS. With no IDT, one stray NMI is a triple fault. It tries only once. */
static EFI_STATUS take_over(EFI_HANDLE image)
{
    static UINT8 map[32768];
    UINTN size = sizeof map, key, step;
    UINT32 version;

    BS->GetMemoryMap(&size, (void *)map, &key, &step, &version);
    if (EFI_ERROR(BS->ExitBootServices(image, key)))
        return EFI_ABORTED;
    __asm__ volatile("cli; lidt %0" : : "m"((UINT16[5]){0}));
    BURN(50000000);
    for (const char *text = "the stand-in OS is alive\n"; *text; text++)
        write_port(0x3F8, (UINT8)*text);
    for (;;)
        __asm__ volatile("hlt");
}

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    InitializeLib(image, system);

    const CHAR16 *how = argument(image, 1);

    before_the_end(20000000);
    Print(L"about to %s\n", how);
    if (!StrCmp(how, L"crash"))
        __asm__ volatile("ud2");
    if (!StrCmp(how, L"triple"))
        __asm__ volatile("lidt %0; ud2" : : "m"((UINT16[5]){0}));
    if (!StrCmp(how, L"hang"))
        __asm__ volatile("cli; 1: jmp 1b");
    for (int wakes = StrCmp(how, L"halt") ? 0 : 3200; wakes; wakes--)
        __asm__ volatile("sti; hlt");
    if (!StrCmp(how, L"exit"))
        return take_over(image);
    return StrCmp(how, L"fail") ? EFI_SUCCESS : EFI_DEVICE_ERROR;
}
