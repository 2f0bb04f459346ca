/* Gives the other CPUs a job that never ends, so that the firmware resets them. Then a short one.
 */
#include "tests/qemu/guests/mp_services.h"
#include "tests/qemu/guests/work.h"

enum {
    TIMEOUT_US = 60000,
    IDLE_100_NS = 3000000,
};

static EFIAPI void stay_while(void *condition)
{
    while (condition)
        __asm__ volatile("hlt");
}

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    struct mp_services *services;
    EFI_EVENT timer;
    UINTN index;

    InitializeLib(image, system);
    if (EFI_ERROR(find_mp_services(&services)) ||
        services->start_all(services, stay_while, FALSE, NULL, TIMEOUT_US, image, NULL) !=
            EFI_TIMEOUT)
        return EFI_ABORTED;
    BS->CreateEvent(EVT_TIMER, 0, NULL, NULL, &timer);
    BS->SetTimer(timer, TimerRelative, IDLE_100_NS);
    BS->WaitForEvent(1, &timer, &index);
    BS->CloseEvent(timer);
    return services->start_all(services, stay_while, FALSE, NULL, TIMEOUT_US, NULL, NULL);
}
