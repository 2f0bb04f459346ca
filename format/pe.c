#include "format/pe.h"

#include "format/code_identity.h"

enum {
    DOS_HEADER_SIZE = 64,
    DOS_PE_OFFSET = 60,
    PE_SIGNATURE = 0x4550,
    PE_MAGIC_64 = 0x20B,
    DEBUG_TYPE_CODEVIEW = 2,
    CODEVIEW_RSDS = 0x53445352,
    CODEVIEW_NB10 = 0x3031424E,
    RSDS_PATH_OFFSET = 24,
    NB10_PATH_OFFSET = 16,
    RELOCATION_PADDING = 0,
    RELOCATION_32 = 3,
    RELOCATION_64 = 10,
};

struct debug_entry {
    uint8_t versions[12];
    uint32_t type;
    uint32_t size;
    uint32_t address;
    uint32_t file_offset;
} __attribute__((packed));

struct relocation_block {
    uint32_t page;
    uint32_t size;
    uint16_t entries[];
} __attribute__((packed));

static uint32_t load_32(const uint8_t *bytes)
{
    uint32_t value;
    __builtin_memcpy(&value, bytes, sizeof(value));
    return value;
}

static const void *bytes_at_offset(const struct pe_image *pe, uint64_t offset, uint64_t size)
{
    return offset + size <= pe->size ? pe->bytes + offset : NULL;
}

bool pe_open(struct pe_image *pe, const void *bytes, size_t size, bool loaded)
{
    *pe = (struct pe_image){.bytes = bytes, .size = size, .loaded = loaded};
    if (size < DOS_HEADER_SIZE || pe->bytes[0] != 'M' || pe->bytes[1] != 'Z')
        return false;

    uint64_t offset = load_32(pe->bytes + DOS_PE_OFFSET);
    const struct pe_header *header = bytes_at_offset(pe, offset, sizeof(*header));
    if (!header || header->signature != PE_SIGNATURE || header->machine != PE_MACHINE_X86_64 ||
        header->magic != PE_MAGIC_64)
        return false;

    uint64_t header_size = offsetof(struct pe_header, magic) + header->optional_size;
    if (sizeof(*header) + header->directory_count * sizeof(struct pe_directory) > header_size)
        return false;
    pe->header = header;
    pe->sections =
        bytes_at_offset(pe, offset + header_size, header->section_count * sizeof(*pe->sections));
    return pe->sections;
}

const void *pe_bytes(const struct pe_image *pe, uint32_t address, uint32_t size)
{
    if (pe->loaded)
        return bytes_at_offset(pe, address, size);
    for (unsigned i = 0; i < pe->header->section_count; i++) {
        const struct pe_section *section = &pe->sections[i];
        uint64_t inside = (uint64_t)address - section->address;
        if (address >= section->address && inside + size <= section->file_size)
            return bytes_at_offset(pe, section->file_offset + inside, size);
    }
    return NULL;
}

static struct pe_directory directory(const struct pe_image *pe, enum pe_directory_index index)
{
    return index < pe->header->directory_count ? pe->header->directories[index]
                                               : (struct pe_directory){0, 0};
}

static bool parse_codeview(const uint8_t *data, uint32_t size, struct pe_codeview *codeview)
{
    uint32_t signature = data && size > NB10_PATH_OFFSET ? load_32(data) : 0;
    if (signature != CODEVIEW_RSDS && signature != CODEVIEW_NB10)
        return false;

    uint32_t path = signature == CODEVIEW_RSDS ? RSDS_PATH_OFFSET : NB10_PATH_OFFSET;
    for (uint32_t end = path; end < size; end++) {
        if (!data[end]) {
            codeview->guid = signature == CODEVIEW_RSDS ? data + sizeof(signature) : NULL;
            codeview->path = (const char *)data + path;
            return true;
        }
    }
    return false;
}

bool pe_codeview(const struct pe_image *pe, struct pe_codeview *codeview)
{
    struct pe_directory debug = directory(pe, PE_DIRECTORY_DEBUG);
    const struct debug_entry *entries = pe_bytes(pe, debug.address, debug.size);
    for (size_t i = 0; entries && i < debug.size / sizeof(*entries); i++) {
        const struct debug_entry *entry = &entries[i];
        if (entry->type == DEBUG_TYPE_CODEVIEW) {
            uint32_t offset = pe->loaded ? entry->address : entry->file_offset;
            return parse_codeview(bytes_at_offset(pe, offset, entry->size), entry->size, codeview);
        }
    }
    return false;
}

bool pe_relocations(const struct pe_image *pe,
                    void (*visit)(void *context, uint32_t address, unsigned width), void *context)
{
    struct pe_directory table = directory(pe, PE_DIRECTORY_RELOCATIONS);
    const uint8_t *next = pe_bytes(pe, table.address, table.size);
    for (uint32_t left = table.size; left >= sizeof(struct relocation_block);) {
        const struct relocation_block *block = (const void *)next;
        /* Zeros after the last block are padding; zeros in place of the first are no table. */
        if (block && !block->size)
            return left < table.size;
        if (!block || block->size < sizeof(*block) || block->size > left)
            return false;
        for (size_t i = 0; i < (block->size - sizeof(*block)) / sizeof(block->entries[0]); i++) {
            unsigned type = block->entries[i] >> 12;
            if (type == RELOCATION_64 || type == RELOCATION_32)
                visit(context, block->page + (block->entries[i] & 0xFFF),
                      type == RELOCATION_64 ? 8 : 4);
            else if (type != RELOCATION_PADDING)
                return false;
        }
        next += block->size;
        left -= block->size;
    }
    return true;
}

static const struct pe_section *largest_code_section(const struct pe_image *pe)
{
    const struct pe_section *largest = NULL;
    for (unsigned i = 0; i < pe->header->section_count; i++) {
        const struct pe_section *section = &pe->sections[i];
        if (pe_section_is_code(section) && pe_bytes(pe, section->address, section->size) &&
            (!largest || section->size > largest->size))
            largest = section;
    }
    return largest;
}

struct relocated_code {
    struct code_identity identity;
    uint32_t address;
};

static void leave_out(void *context, uint32_t address, unsigned width)
{
    struct relocated_code *code = context;
    code_identity_relocation(&code->identity, (uint64_t)address - code->address, width);
}

static void identify(struct image_record *record, const struct pe_image *pe,
                     const struct pe_section *section)
{
    struct relocated_code code = {.address = section->address};
    code_identity_start(&code.identity, pe->bytes + section->address, section->size, true);
    /* shim applies the relocations of its second stage from the file, and does not load them. */
    if (pe_relocations(pe, leave_out, &code))
        record->flags = IMAGE_HAS_RELOCATION_TABLE;
    else
        code_identity_start(&code.identity, pe->bytes + section->address, section->size, false);
    record->identity = code_identity_finish(&code.identity);
    record->code_offset = section->address;
    record->code_size = section->size;
}

bool pe_describe(struct image_record *record, const void *base, uint32_t size, const char *name,
                 const char *path)
{
    image_record_from_code(record, base, size, 0, 0);

    struct pe_image pe;
    bool is_pe = pe_open(&pe, base, size, true);
    const struct pe_section *code = is_pe ? largest_code_section(&pe) : NULL;
    if (code)
        identify(record, &pe, code);

    struct pe_codeview codeview;
    if (is_pe && !(path && *path) && pe_codeview(&pe, &codeview))
        path = codeview.path;
    image_record_set_text(record, name, path);
    return is_pe;
}
