#include "agent/uefi/firmware.h"

struct firmware firmware;

void firmware_init(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    firmware = (struct firmware){image, NULL, system, system->BootServices};
    firmware.loaded = firmware_protocol(image, GUID(EFI_LOADED_IMAGE_PROTOCOL_GUID));
}

void *firmware_protocol(EFI_HANDLE handle, EFI_GUID *guid)
{
    void *protocol;

    return !handle || EFI_ERROR(firmware.boot->HandleProtocol(handle, guid, &protocol)) ? NULL
                                                                                        : protocol;
}

void *firmware_find_protocol(EFI_GUID *guid)
{
    void *protocol;

    return EFI_ERROR(firmware.boot->LocateProtocol(guid, NULL, &protocol)) ? NULL : protocol;
}

void *firmware_allocate(size_t size)
{
    void *memory;

    return EFI_ERROR(firmware.boot->AllocatePool(EfiBootServicesData, size, &memory)) ? NULL
                                                                                      : memory;
}

void firmware_seal(EFI_TABLE_HEADER *table)
{
    UINT32 checksum = 0;

    table->CRC32 = 0;
    firmware.boot->CalculateCrc32(table, table->HeaderSize, &checksum);
    table->CRC32 = checksum;
}

void firmware_print(const char *text)
{
    SIMPLE_TEXT_OUTPUT_INTERFACE *console = firmware.system->ConOut;
    CHAR16 line[256];

    for (struct span rest = span_of(text); console && rest.length;) {
        const size_t before = rest.length;
        const struct span part = span_split(&rest, '\n');

        widen(line, sizeof line / sizeof *line, part);
        console->OutputString(console, line);
        if (part.length < before)
            console->OutputString(console, L"\r\n");
    }
}

size_t narrow(char *text, size_t size, const CHAR16 *wide, size_t wide_count)
{
    size_t length = 0;

    for (size_t i = 0; i < wide_count && length + 3 < size; i++) {
        uint16_t code;

        /* Device paths keep their strings at any alignment. */
        __builtin_memcpy(&code, (const char *)wide + 2 * i, sizeof code);
        if (!code)
            break;
        if (code >= 0x800)
            text[length++] = (char)(0xE0 | code >> 12);
        if (code >= 0x80)
            text[length++] = (char)((code >= 0x800 ? 0x80 : 0xC0) | (code >> 6 & 0x3F));
        text[length++] = (char)(code >= 0x80 ? 0x80 | (code & 0x3F) : code);
    }
    text[length] = '\0';
    return length;
}

size_t widen(CHAR16 *wide, size_t wide_count, struct span text)
{
    size_t count = 0;

    for (size_t i = 0; i < text.length; i++) {
        const uint8_t byte = (uint8_t)text.text[i];

        if ((byte & 0xC0) == 0x80 && count)
            wide[count - 1] = (CHAR16)(wide[count - 1] << 6 | (byte & 0x3F));
        else if (count + 1 < wide_count)
            wide[count++] = byte < 0x80 ? byte : byte & (byte < 0xE0 ? 0x1F : 0x0F);
        else
            break;
    }
    wide[count] = 0;
    return count;
}
