/* PE32+ images, as files or as loaded. Every read is checked against the size given. */
#ifndef FORMAT_PE_H
#define FORMAT_PE_H

#include "format/image_record.h"

enum {
    PE_MACHINE_X86_64 = 0x8664,
    PE_SECTION_CODE = 0x20,
    PE_SECTION_EXECUTE = 0x20000000,
    PE_SUBSYSTEM_EFI_APPLICATION = 10,
};

enum pe_directory_index {
    PE_DIRECTORY_RELOCATIONS = 5,
    PE_DIRECTORY_DEBUG = 6,
};

struct pe_header {
    uint32_t signature;
    uint16_t machine;
    uint16_t section_count;
    uint32_t time_stamp;
    uint32_t symbol_table; /* file offset */
    uint32_t symbol_count;
    uint16_t optional_size; /* from `magic` to the section table */
    uint16_t characteristics;
    uint16_t magic;
    uint8_t linker_fields[14];
    uint32_t entry_point;
    uint32_t code_base;
    uint64_t image_base;
    uint8_t alignments_and_versions[24];
    uint32_t image_size;
    uint32_t headers_size;
    uint32_t checksum;
    uint16_t subsystem;
    uint8_t loader_fields[38];
    uint32_t directory_count;
    struct pe_directory {
        uint32_t address;
        uint32_t size;
    } __attribute__((packed)) directories[];
} __attribute__((packed));

struct pe_section {
    char name[8]; /* without a NUL if it is full */
    uint32_t size;
    uint32_t address;
    uint32_t file_size;
    uint32_t file_offset;
    uint8_t object_fields[12];
    uint32_t flags;
} __attribute__((packed));

_Static_assert(sizeof(struct pe_header) == 24 + 112, "PE32+ header layout");
_Static_assert(sizeof(struct pe_section) == 40, "PE section layout");

struct pe_image {
    const uint8_t *bytes;
    size_t size;
    bool loaded; /* sections lie at their addresses, not at their file offsets */
    const struct pe_header *header;
    const struct pe_section *sections;
};

/* The debug directory's CodeView entry. */
struct pe_codeview {
    const uint8_t *guid; /* 16 bytes, or NULL in the older NB10 form */
    const char *path;    /* NUL-terminated, inside the image */
};

/* Returns false unless the bytes start with the headers of an x86-64 PE32+ image. */
bool pe_open(struct pe_image *pe, const void *bytes, size_t size, bool loaded);

/* The `size` bytes at an address relative to the image's base, or NULL if any is missing. */
const void *pe_bytes(const struct pe_image *pe, uint32_t address, uint32_t size);

static inline bool pe_section_is_code(const struct pe_section *section)
{
    return section->flags & (PE_SECTION_CODE | PE_SECTION_EXECUTE);
}

bool pe_codeview(const struct pe_image *pe, struct pe_codeview *codeview);

/*
 * Calls `visit` with the address and width of each base relocation. Returns false if the table is
 * damaged or was not loaded; some calls may have been made by then.
 */
bool pe_relocations(const struct pe_image *pe,
                    void (*visit)(void *context, uint32_t address, unsigned width), void *context);

/*
 * Fills in the record of the image loaded at `base`. The caller gives the name and path it knows,
 * or NULL; without a path the CodeView one is used. If the memory holds no PE image, returns false
 * with a record that is still fit to send, but has no identity. Costs about 3 instructions a byte.
 */
bool pe_describe(struct image_record *record, const void *base, uint32_t size, const char *name,
                 const char *path);

#endif
