/*
 * usage: scribble SEED. Writes over the agent's shared buffer while the host is reading it: over
 * the header, the rings' positions, and the records that were written last.
 */
#include "tests/qemu/guests/work.h"

#include "format/shared_buffer.h"

enum {
    ROUNDS = 3000,
    IVSHMEM_ID = 0x11101AF4,
    PCI_BAR_2 = 0x18,
};

WORKER(between)

static UINT32 pci_read(UINT32 device, UINT32 offset)
{
    UINT32 value = 0x80000000u | device << 11 | offset;

    __asm__ volatile("outl %0, %1" : : "a"(value), "d"((UINT16)0xCF8));
    __asm__ volatile("inl %1, %0" : "=a"(value) : "d"((UINT16)0xCFC));
    return value;
}

static UINT32 next_random(UINT64 *state)
{
    *state = *state * 6364136223846793005u + 1;
    return (UINT32)(*state >> 32);
}

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    UINT32 device = 0;

    InitializeLib(image, system);
    while (device < 32 && pci_read(device, 0) != IVSHMEM_ID)
        device++;
    if (device == 32)
        return EFI_NOT_FOUND;

    UINT64 state = number_argument(image, 1, 1);
    volatile UINT8 *bytes = (UINT8 *)((UINT64)pci_read(device, PCI_BAR_2 + 4) << 32 |
                                      (pci_read(device, PCI_BAR_2) & ~15u));
    const volatile struct shared_header *buffer = (const volatile struct shared_header *)bytes;
    const struct shared_geometry geometry = buffer->geometry;
    const UINT64 controls = sizeof *buffer + geometry.cpu_count * sizeof(struct shared_ring);
    const UINT64 ring = controls + geometry.journal_size + geometry.slack;

    between(10000000);
    for (UINT32 round = 0; round < ROUNDS; round++) {
        const UINT32 choice = next_random(&state) % 64, place = next_random(&state);
        const UINT64 at =
            choice == 0 && round > ROUNDS / 2 ? place % 64
            : choice < 4
                ? offsetof(struct shared_header, journal) + place % (2 * sizeof(struct shared_ring))
            : choice < 8
                ? controls + ((buffer->journal.head - place % 512) & (geometry.journal_size - 1))
                : ring + ((buffer->rings[0].head - place % 512) & (geometry.ring_size - 1));

        bytes[at] = (UINT8)next_random(&state);
        between(40000);
    }
    Print(L"scribbled\n");
    return EFI_SUCCESS;
}
