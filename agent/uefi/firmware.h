/* The firmware's services and tables, as the port uses them. */
#ifndef AGENT_UEFI_FIRMWARE_H
#define AGENT_UEFI_FIRMWARE_H

#include <efi.h>

#include "format/extension.h"
#include "format/message.h"
#include "format/scan.h"

#define GUID(...) (&(EFI_GUID)__VA_ARGS__)

struct firmware {
    EFI_HANDLE image;
    EFI_LOADED_IMAGE *loaded;
    EFI_SYSTEM_TABLE *system;
    EFI_BOOT_SERVICES *boot;
};

extern struct firmware firmware;

void firmware_init(EFI_HANDLE image, EFI_SYSTEM_TABLE *system);

/* Each returns NULL if there is none. */
void *firmware_protocol(EFI_HANDLE handle, EFI_GUID *guid);
void *firmware_find_protocol(EFI_GUID *guid);
void *firmware_allocate(size_t size);

/* After one of a table's functions was replaced. */
void firmware_seal(EFI_TABLE_HEADER *table);

/* Writes to the console; a newline becomes CR LF. */
void firmware_print(const char *text);

/* As firmware_print, for a format that message_add knows. */
#define firmware_printf(...)                                                                       \
    do {                                                                                           \
        struct message line_ = {0};                                                                \
        message_add(&line_, __VA_ARGS__);                                                          \
        firmware_print(line_.text);                                                                \
    } while (0)

/* Between UTF-16 and UTF-8. Both cut the result to fit, add a NUL and return its length. */
size_t narrow(char *text, size_t size, const CHAR16 *wide, size_t wide_count);
size_t widen(CHAR16 *wide, size_t wide_count, struct span text);

#endif
