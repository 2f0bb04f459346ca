#include "host/symbols/object.h"

#include <errno.h>

#include "host/symbols/dwarf.h"
#include "host/symbols/elf_object.h"
#include "host/symbols/llvm.h"
#include "host/symbols/pe_object.h"
#include "host/util/paths.h"

struct object *object_open(const char *path, struct intern *names)
{
    size_t size = 0;
    const uint8_t *bytes = map_file(path, &size);

    if (!bytes && errno == ENOMEM)
        xmalloc_failed(size);
    if (!bytes)
        return NULL;

    struct object *object = xmalloc(sizeof(*object));

    *object = (struct object){.path = xstrdup(path),
                              .bytes = bytes,
                              .size = size,
                              .names = names,
                              .code_start = UINT64_MAX};
    if (!elf_object_open(object) && !pe_object_open(object)) {
        object_close(object);
        errno = ENOEXEC;
        return NULL;
    }
    array_each (section, &object->sections) {
        if (section->is_code) {
            object->code_start = MIN(object->code_start, section->address);
            object->code_end = MAX(object->code_end, section->address + section->size);
        }
    }
    object->code_start = MIN(object->code_start, object->code_end);
    return object;
}

void object_close(struct object *object)
{
    if (!object)
        return;
    dwarf_reader_free(object->dwarf);
    llvm_reader_free(object->llvm);
    elf_end(object->elf);
    unmap_file(object->bytes, object->size);
    array_free(&object->sections);
    free(object->build_id);
    free(object->pdb);
    free(object->path);
    free(object);
}

uint64_t object_identity(const struct object *object, uint64_t address,
                         const struct image_record *record)
{
    size_t size = record->code_size;
    uint8_t *code = xcalloc(size + 1, 1);
    bool has_table = record->flags & IMAGE_HAS_RELOCATION_TABLE;
    struct code_identity identity;

    array_each (section, &object->sections) {
        uint64_t offset = section->address - address;

        if (offset < size && section->stored && (section->is_code || !object->relocatable))
            memcpy(code + offset, section->bytes, MIN(section->stored, size - offset));
    }
    if (object->relocatable)
        elf_object_link(object, address, code, size);
    code_identity_start(&identity, code, size, has_table);
    if (has_table)
        (object->elf ? elf_object_leave_out : pe_object_leave_out)(object, address, &identity);
    free(code);
    return code_identity_finish(&identity);
}

static int by_address(const void *left_item, const void *right_item)
{
    const struct symbol *left = left_item, *right = right_item;

    if (left->start != right->start)
        return COMPARE(left->start, right->start);
    if (!left->size != !right->size)
        return left->size ? -1 : 1;
    return left->rank != right->rank ? COMPARE(left->rank, right->rank)
                                     : strcmp(left->name, right->name);
}

function_list object_functions(struct object *object, bool with_labels)
{
    symbol_list symbols = {0};
    function_list functions = {0};
    bool last_is_open = false, last_is_label = false;

    (object->elf ? elf_object_symbols : pe_object_symbols)(object, &symbols);
    array_sort(&symbols, by_address);
    array_each (symbol, &symbols) {
        const struct object_section *section = object_section_at(object, symbol->start);
        struct image_function *last = functions.count ? &array_last(&functions) : NULL;
        bool inside_last = last && symbol->start < last->end;

        /* In assembly that declares its functions, a local label is a place inside one. */
        bool is_inner =
            !symbol->size &&
            (!last_is_open || (object->elf && !last_is_label && symbol->rank > SYMBOL_LABEL));

        if (!section || !*symbol->name || (symbol->rank >= SYMBOL_LABEL && !with_labels) ||
            (inside_last && (symbol->start == last->start || is_inner)))
            continue;
        last_is_label = symbol->rank >= SYMBOL_LABEL;
        if (inside_last)
            last->end = symbol->start;
        last_is_open = !symbol->size;

        uint64_t room = section->address + section->size - symbol->start;

        array_push(&functions, (struct image_function){
                                   symbol->start,
                                   symbol->start + (symbol->size ? MIN(symbol->size, room) : room),
                                   symbol->name});
    }
    array_free(&symbols);
    return functions;
}

size_t object_source_frames(struct object *object, uint64_t address, struct source_frame *frames)
{
    frames[0] = (struct source_frame){0};
    if (object->worth < WORTH_LINES)
        return 1;
    return (object->elf ? dwarf_source_frames : llvm_source_frames)(object, address, frames);
}
