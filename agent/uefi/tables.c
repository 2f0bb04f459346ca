#include "agent/uefi/tables.h"

#include "agent/machine/machine.h"
#include "agent/uefi/firmware.h"
#include "arch/x86_64/paging.h"

/* clang-format off */
#define HOB_LIST_GUID \
    {0x7739F24C, 0x93D7, 0x11D4, {0x9A, 0x3A, 0x00, 0x90, 0x27, 0x3F, 0xC1, 0x4D}}
#define STACK_HOB_GUID \
    {0x4ED4BF27, 0x4092, 0x42E9, {0x80, 0x7D, 0x52, 0x7B, 0x1D, 0x00, 0xC9, 0xBD}}
/* clang-format on */

enum {
    RSDP_XSDT = 24,
    ACPI_HEADER_BYTES = 36,
    ACPI_ADDRESS = 40, /* where HPET and SPCR have theirs */
    SPCR_CLOCK = 76,
    ACPI_SPACE_IO = 1,
    HOB_ALLOCATION = 2,
    HOB_END = 0xFFFF,
    STACK_MAKER_BYTES = 96, /* at the top of the stack: PEI's hand-off, and no frame of DXE's */
    MOST_RANGES = 128,
    PAGE = 4096,
};

struct PACKED acpi_address {
    uint8_t space, bit_width, bit_offset, access_size;
    uint64_t address;
};

struct PACKED acpi_table {
    char signature[4];
    uint32_t length;
    uint8_t revision;
};

struct hob {
    uint16_t type, length;
    uint32_t reserved;
    EFI_GUID name;
    uint64_t base, size;
};

static const uint8_t *configuration_table(const EFI_GUID *guid)
{
    const EFI_CONFIGURATION_TABLE *tables = firmware.system->ConfigurationTable;

    for (size_t i = 0; i < firmware.system->NumberOfTableEntries; i++) {
        if (!__builtin_memcmp(&tables[i].VendorGuid, guid, sizeof *guid))
            return tables[i].VendorTable;
    }
    return NULL;
}

static const struct acpi_table *table_at(const uint8_t *pointer)
{
    const struct acpi_table *table;

    __builtin_memcpy(&table, pointer, sizeof table);
    return table;
}

static const struct acpi_table *acpi_table(const char signature[4])
{
    const uint8_t *root = configuration_table(GUID(ACPI_20_TABLE_GUID));
    const struct acpi_table *list = root ? table_at(root + RSDP_XSDT) : NULL;

    for (uint32_t at = ACPI_HEADER_BYTES; list && at + 8 <= list->length; at += 8) {
        const struct acpi_table *table = table_at((const uint8_t *)list + at);

        if (table && !__builtin_memcmp(table->signature, signature, 4) &&
            table->length >= ACPI_ADDRESS + sizeof(struct acpi_address))
            return table;
    }
    return NULL;
}

static const struct acpi_address *address_in(const struct acpi_table *table)
{
    return (const struct acpi_address *)((const uint8_t *)table + ACPI_ADDRESS);
}

/* An early driver runs before the ACPI tables exist. */
uint64_t firmware_hpet_address(void)
{
    const struct acpi_table *table = acpi_table("HPET");
    const uint64_t address = table ? address_in(table)->address : USUAL_HPET_ADDRESS;

    return identity_tables_map(address) ? address : 0;
}

void firmware_console_port(struct uart_address *address)
{
    const struct acpi_table *table = acpi_table("SPCR");

    if (!table)
        return;

    const struct acpi_address *port = address_in(table);

    *address = (struct uart_address){.base = port->address, .shared = true};
    if (port->space != ACPI_SPACE_IO)
        address->stride = port->bit_width >= 32 || port->access_size >= 3 ? 4 : 1;
    if (table->revision >= 3 && table->length >= SPCR_CLOCK + 4)
        __builtin_memcpy(&address->clock, (const uint8_t *)table + SPCR_CLOCK, 4);
}

int64_t firmware_wall_seconds(void)
{
    EFI_TIME now;

    if (EFI_ERROR(firmware.system->RuntimeServices->GetTime(&now, NULL)))
        return 0;

    /* With March as the first month, the leap day comes last. */
    const int64_t year = now.Year - (now.Month < 3), month = (now.Month + 9) % 12;
    const int64_t days =
        year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + now.Day - 719469;

    return ((days * 24 + now.Hour) * 60 + now.Minute) * 60 + now.Second;
}

static bool is_ram(uint32_t type)
{
    return type >= EfiLoaderCode && type <= EfiConventionalMemory;
}

static uint32_t find_ram(struct address_range ranges[MOST_RANGES])
{
    UINTN size = 0, key, step = 0;
    UINT32 version;
    uint32_t count = 0;

    firmware.boot->GetMemoryMap(&size, NULL, &key, &step, &version);
    size += PAGE;

    uint8_t *map = firmware_allocate(size);

    if (!map)
        return 0;
    if (EFI_ERROR(firmware.boot->GetMemoryMap(&size, (void *)map, &key, &step, &version)))
        size = 0;
    for (UINTN at = 0; at < size; at += step) {
        const EFI_MEMORY_DESCRIPTOR *entry = (const void *)(map + at);
        const uint64_t start = entry->PhysicalStart, end = start + entry->NumberOfPages * PAGE;

        if (is_ram(entry->Type) && count && ranges[count - 1].end == start)
            ranges[count - 1].end = end;
        else if (is_ram(entry->Type) && count < MOST_RANGES)
            ranges[count++] = (struct address_range){start, end};
    }
    firmware.boot->FreePool(map);

    /* Firmware keeps its code near the top of low memory, and the search goes from the front. */
    for (uint32_t i = 1; i < count; i++) {
        if (ranges[i].start <= (uintptr_t)find_ram && (uintptr_t)find_ram < ranges[i].end) {
            const struct address_range first = ranges[0];

            ranges[0] = ranges[i];
            ranges[i] = first;
        }
    }
    return count;
}

static uint32_t find_stack(struct stack_range *stack)
{
    const struct hob *hob = (const void *)configuration_table(GUID(HOB_LIST_GUID));

    for (; hob && hob->type != HOB_END && hob->length;
         hob = (const void *)((const char *)hob + hob->length)) {
        if (hob->type == HOB_ALLOCATION &&
            !__builtin_memcmp(&hob->name, GUID(STACK_HOB_GUID), sizeof hob->name)) {
            const uint64_t end = hob->base + hob->size;

            *stack = (struct stack_range){hob->base, end - STACK_MAKER_BYTES, end};
            return 1;
        }
    }
    return 0;
}

static struct unwind_space space;

struct unwind_space *firmware_unwind_space(void)
{
    static struct address_range ranges[MOST_RANGES];
    static struct stack_range stack;

    space = (struct unwind_space){.code = ranges,
                                  .stacks = &stack,
                                  .code_count = find_ram(ranges),
                                  .stack_count = find_stack(&stack),
                                  .page_is_mapped = identity_tables_map};
    return &space;
}

bool is_readable(uint64_t address, uint64_t size)
{
    struct space_view view = {.space = &space};

    for (uint64_t page = address & -(uint64_t)PAGE; page < address + size; page += PAGE) {
        if (!space_has_code(&view, page, PAGE))
            return false;
    }
    return address && address + size > address;
}
