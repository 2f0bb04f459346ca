#include "drivers/qemu/devices.h"

#include "arch/x86_64/hw.h"
#include "format/cpu_description.h"

enum {
    FW_CFG_SELECTOR = 0x510,
    FW_CFG_DATA = 0x511,
    FW_CFG_DIRECTORY = 0x19,
    FW_CFG_MOST_FILES = 4096,

    PCI_ADDRESS = 0xCF8,
    PCI_DATA = 0xCFC,
    PCI_COMMAND = 0x04,
    PCI_MEMORY_ENABLE = 0x2,
    PCI_BAR_2 = 0x18,
    IVSHMEM_ID = 0x11101AF4,

    CPUID_HYPERVISOR_BIT = 31,
};

/* On a board these ports may belong to anything. */
static bool is_virtual(void)
{
    const struct cpuid_result emulated = hw_cpuid(EMULATED_PMU_LEAF, 0);

    return hw_cpuid(1, 0).ecx >> CPUID_HYPERVISOR_BIT ||
           !__builtin_memcmp((const char *)&emulated + 4, EMULATED_PMU_SIGNATURE, 12);
}

void fw_cfg_read(void *destination, uint32_t size)
{
    uint64_t count = size;

    __asm__ volatile("rep insb" : "+D"(destination), "+c"(count) : "d"(FW_CFG_DATA) : "memory");
}

uint32_t fw_cfg_open(const char *name)
{
    struct {
        uint32_t size;
        uint16_t selector, reserved;
        char name[56];
    } file = {0};
    uint32_t count = 0;

    if (!is_virtual())
        return 0;
    hw_out16(FW_CFG_SELECTOR, 0);
    fw_cfg_read(file.name, 4);
    if (__builtin_memcmp(file.name, "QEMU", 4) != 0)
        return 0;
    hw_out16(FW_CFG_SELECTOR, FW_CFG_DIRECTORY);
    fw_cfg_read(&count, sizeof count);
    for (count = __builtin_bswap32(count) % FW_CFG_MOST_FILES; count; count--) {
        fw_cfg_read(&file, sizeof file);
        file.name[sizeof file.name - 1] = '\0';
        if (span_is(span_of(file.name), name)) {
            hw_out16(FW_CFG_SELECTOR, __builtin_bswap16(file.selector));
            return __builtin_bswap32(file.size);
        }
    }
    return 0;
}

struct span fw_cfg_options(char *text, uint32_t size)
{
    const uint32_t length = fw_cfg_open("opt/pmckit/options");
    const uint32_t taken = length < size ? length : size - 1;

    fw_cfg_read(text, taken);
    text[taken] = '\0';
    return span_of(text);
}

static void pci_select(uint32_t device, uint32_t offset)
{
    hw_out32(PCI_ADDRESS, 0x80000000u | device << 11 | offset);
}

static uint32_t pci_read(uint32_t device, uint32_t offset)
{
    pci_select(device, offset);
    return hw_in32(PCI_DATA);
}

static void pci_write(uint32_t device, uint32_t offset, uint32_t value)
{
    pci_select(device, offset);
    hw_out32(PCI_DATA, value);
}

static uint64_t read_memory_bar(uint32_t device, uint64_t *size)
{
    const uint32_t command = pci_read(device, PCI_COMMAND) & UINT16_MAX;
    const uint32_t low = pci_read(device, PCI_BAR_2);

    pci_write(device, PCI_COMMAND, command & ~(uint32_t)PCI_MEMORY_ENABLE);
    pci_write(device, PCI_BAR_2, UINT32_MAX);
    *size = 0u - (pci_read(device, PCI_BAR_2) & ~15u);
    pci_write(device, PCI_BAR_2, low);
    pci_write(device, PCI_COMMAND, command | PCI_MEMORY_ENABLE);
    return (uint64_t)pci_read(device, PCI_BAR_2 + 4) << 32 | (low & ~15u);
}

uint64_t find_ivshmem(uint64_t *size)
{
    const uint64_t flags = hw_interrupts_off();
    uint64_t address = 0;

    for (uint32_t device = is_virtual() ? 0 : 32; device < 32 && !address; device++) {
        if (pci_read(device, 0) == IVSHMEM_ID)
            address = read_memory_bar(device, size);
    }
    hw_interrupts_restore(flags);
    return address;
}
