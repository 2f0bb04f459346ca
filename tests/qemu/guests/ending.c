/* usage: ending [HOW]. It works for a while, and then ends in one of the ways in efi_main. */
#include "tests/qemu/guests/work.h"

WORKER(before_the_end)

enum {
    RESET_PORT = 0xCF9,
    FULL_RESET = 6,
    DEBUG_EXIT_PORT = 0xF4,
    POWER_CONTROL_PORT = 0x604, /* where OVMF puts it on q35 */
    SLEEP_ENABLE = 0x2000,
};

/* The tests look these labels up. */
static __attribute__((noinline)) void protection_fault(void)
{
    __asm__ volatile("faulting_store: movb $0, (%0)" : : "r"(1ULL << 63) : "memory");
}

static __attribute__((noinline)) void triple_fault(void)
{
    __asm__ volatile("cli; lidt %0; fatal_instruction: ud2" : : "m"((UINT16[5]){0}));
}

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
        triple_fault();
    if (!StrCmp(how, L"protection"))
        protection_fault();
    if (!StrCmp(how, L"reboot"))
        RT->ResetSystem(EfiResetCold, EFI_SUCCESS, 0, NULL);
    if (!StrCmp(how, L"off"))
        RT->ResetSystem(EfiResetShutdown, EFI_SUCCESS, 0, NULL);
    if (!StrCmp(how, L"abort"))
        RT->ResetSystem(EfiResetShutdown, EFI_ABORTED, 0, NULL);
    if (!StrCmp(how, L"reset-port"))
        write_port(RESET_PORT, FULL_RESET);
    if (!StrCmp(how, L"exit-port"))
        write_port(DEBUG_EXIT_PORT, 3);
    if (!StrCmp(how, L"power-port"))
        __asm__ volatile("outw %0, %1"
                         :
                         : "a"((UINT16)SLEEP_ENABLE), "d"((UINT16)POWER_CONTROL_PORT));
    if (!StrCmp(how, L"draw"))
        Print(L"\x250C\x2500\x2510\n\x2502x\x2502\n");
    if (!StrCmp(how, L"hang") || !StrCmp(how, L"reset-port") || !StrCmp(how, L"exit-port") ||
        !StrCmp(how, L"power-port"))
        __asm__ volatile("cli; 1: jmp 1b");
    for (int wakes = StrCmp(how, L"halt") ? 0 : 3200; wakes; wakes--)
        __asm__ volatile("sti; hlt");
    if (!StrCmp(how, L"exit"))
        return take_over(image);
    return StrCmp(how, L"fail") ? EFI_SUCCESS : EFI_DEVICE_ERROR;
}
