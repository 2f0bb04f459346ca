#include "agent/uefi/grub.h"

#include "agent/core/images.h"
#include "agent/uefi/tables.h"

enum {
    MOST_MODULES = 320,
    MOST_SEGMENTS = 64,
    LONGEST_NAME = 40,
    LARGEST_MODULE = 64 << 20,
    ENTRY_STUB_BYTES = 23,
};

struct segment {
    const struct segment *next;
    uint64_t address, size;
    uint32_t section;
};

/* A module starts with its name. Versions differ in the counts between that and these fields. */
struct module_tail {
    const struct segment *segments;
    uint64_t symbol_table, symbol_size, init, fini;
    uint64_t base, size;
    uint64_t next;
};

static struct {
    uint64_t base;
    const uint64_t *data, *data_end;
    const uint64_t *head;
    struct known {
        uint64_t module, start, end;
        bool seen;
    } known[MOST_MODULES];
    uint32_t known_count;
} grub;

void grub_consider(const struct pe_image *image)
{
    const struct pe_section *data = NULL;
    bool has_modules = false;

    for (const struct pe_section *section = image->sections;
         section < image->sections + image->header->section_count; section++) {
        has_modules |= !__builtin_memcmp(section->name, "mods", 5);
        if (!__builtin_memcmp(section->name, ".data", 6) &&
            pe_bytes(image, section->address, section->size))
            data = section;
    }
    if (has_modules && data) {
        grub.base = (uintptr_t)image->bytes;
        grub.data = (const uint64_t *)(image->bytes + data->address);
        grub.data_end = grub.data + data->size / 8;
        grub.head = NULL;
    }
}

static void remove_unseen(struct agent *agent)
{
    for (struct known *known = grub.known + grub.known_count; known-- > grub.known;) {
        if (!known->seen) {
            agent_remove_image(agent, (struct address_range){known->start, known->end});
            *known = grub.known[--grub.known_count];
        }
    }
    for (uint32_t i = 0; i < grub.known_count; i++)
        grub.known[i].seen = false;
}

void grub_forget(struct agent *agent, uint64_t base)
{
    if (grub.data && base == grub.base) {
        remove_unseen(agent);
        grub.data = grub.head = NULL;
    }
}

static bool is_name(const char *name)
{
    size_t length = 0;

    if (!is_readable((uintptr_t)name, LONGEST_NAME))
        return false;
    while (length < LONGEST_NAME && name[length] > ' ' && name[length] <= 'z')
        length++;
    return length && length < LONGEST_NAME && !name[length];
}

static bool is_segment_of(const struct segment *segment, const struct module_tail *tail)
{
    return (uintptr_t)segment % 8 == 0 && is_readable((uintptr_t)segment, sizeof *segment) &&
           (!segment->size || (segment->address - tail->base < tail->size &&
                               segment->size <= tail->base + tail->size - segment->address));
}

static const struct module_tail *as_module(uint64_t address)
{
    const uint64_t *words = (const uint64_t *)address;

    if (address % 16 || !is_readable(address, 4 * 8 + sizeof(struct module_tail)) ||
        !is_name((const char *)words[0]))
        return NULL;
    for (unsigned skipped = 3; skipped <= 4; skipped++) {
        const struct module_tail *tail = (const struct module_tail *)(words + skipped);

        if (tail->size && tail->size < LARGEST_MODULE && is_readable(tail->base, 1) &&
            is_segment_of(tail->segments, tail))
            return tail;
    }
    return NULL;
}

/* The code is the module's first section. */
static const struct segment *code_of(const struct module_tail *tail)
{
    const struct segment *code = NULL, *segment = tail->segments;

    for (unsigned count = 0; count < MOST_SEGMENTS && is_segment_of(segment, tail); count++) {
        if (segment->size && (!code || segment->section < code->section))
            code = segment;
        segment = segment->next;
    }
    return code && is_readable(code->address, code->size) ? code : NULL;
}

static void announce(struct agent *agent, uint64_t module, const struct module_tail *tail)
{
    const struct segment *code = code_of(tail);
    struct image_record record;
    struct message path = {0};

    if (!code || grub.known_count == MOST_MODULES)
        return;
    message_add(&path, "%s.mod", *(const char *const *)module);
    image_record_from_code(&record, (const void *)code->address, (uint32_t)code->size, 0,
                           (uint32_t)code->size);
    image_record_set_text(&record, NULL, path.text);
    agent_add_image(agent, &record);
    grub.known[grub.known_count++] =
        (struct known){module, code->address, code->address + code->size, false};
}

static struct known *find_known(uint64_t module, const struct module_tail *tail)
{
    for (struct known *known = grub.known; known < grub.known + grub.known_count; known++) {
        if (known->module == module && known->start - tail->base < tail->size)
            return known;
    }
    return NULL;
}

/* GRUB was interrupted anywhere, so each link is checked before it is followed. */
static void visit_modules(struct agent *agent, bool announcing)
{
    const struct module_tail *tail;
    uint64_t module = *grub.head;

    for (unsigned count = 0; count < MOST_MODULES && (tail = as_module(module)); count++) {
        struct known *known = find_known(module, tail);

        if (known)
            known->seen = !announcing;
        else if (announcing)
            announce(agent, module, tail);
        module = tail->next;
    }
}

void grub_scan(struct agent *agent)
{
    for (const uint64_t *word = grub.data; word && !grub.head && word < grub.data_end; word++) {
        if (*word > UINT16_MAX && !(*word >> 40) && as_module(*word))
            grub.head = word;
    }
    if (!grub.head || !is_readable((uintptr_t)grub.head, sizeof *grub.head))
        return;
    visit_modules(agent, false);
    remove_unseen(agent);
    visit_modules(agent, true);
}

/* GRUB's entry stores both arguments, aligns rsp with no copy, and makes its last call. */
bool grub_is_entry_call(struct space_view *view, uint64_t return_address)
{
    const uint8_t *stub = (const uint8_t *)(return_address - ENTRY_STUB_BYTES);

    return space_has_code(view, (uintptr_t)stub, ENTRY_STUB_BYTES) &&
           !__builtin_memcmp(stub + 14, "\x48\x83\xE4\xF0\xE8", 5) &&
           !__builtin_memcmp(stub, "\x48\x89\x0D", 3) &&
           !__builtin_memcmp(stub + 7, "\x48\x89\x15", 3);
}
