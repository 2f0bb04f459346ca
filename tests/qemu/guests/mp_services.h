/* As much of the firmware's MP services as the guests use. */
#ifndef TESTS_QEMU_GUESTS_MP_SERVICES_H
#define TESTS_QEMU_GUESTS_MP_SERVICES_H

#include <efi.h>
#include <efilib.h>

struct mp_services {
    void *count, *describe;
    EFI_STATUS(EFIAPI *start_all)
    (struct mp_services *self, void(EFIAPI *run)(void *), BOOLEAN in_turn, EFI_EVENT done,
     UINTN timeout_us, void *argument, UINTN **failed);
};

static inline EFI_STATUS find_mp_services(struct mp_services **services)
{
    EFI_GUID guid = {0x3FDDA605, 0xA76E, 0x4F46, {0xAD, 0x29, 0x12, 0xF4, 0x53, 0x1B, 0x3D, 0x08}};

    return LibLocateProtocol(&guid, (void **)services);
}

#endif
