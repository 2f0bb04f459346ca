#include "format/image_record.h"

#include "format/pmclog.h"
#include "format/scan.h"

#include "format/code_identity.h"

static size_t text_length(const char *text, size_t limit)
{
    size_t length = 0;
    while (length < limit && text[length])
        length++;
    return length;
}

void image_record_from_code(struct image_record *record, const void *base, uint32_t size,
                            uint32_t code_offset, uint32_t code_size)
{
    struct code_identity identity;
    code_identity_start(&identity, (const uint8_t *)base + code_offset, code_size, false);
    *record = (struct image_record){
        .base = (uintptr_t)base,
        .identity = code_identity_finish(&identity),
        .size = size,
        .code_offset = code_offset,
        .code_size = code_size,
    };
}

/* Returns the byte after the NUL. */
static char *put_text(char *to, const char *from, size_t length)
{
    __builtin_memcpy(to, from, length);
    to[length] = '\0';
    return to + length + 1;
}

void image_record_set_text(struct image_record *record, const char *name, const char *path)
{
    const char *stem = path ? path : "";
    const char *dot = NULL;
    const char *end = path = stem;
    for (; *end; end++) {
        if (*end == '/' || *end == '\\') {
            stem = end + 1;
            dot = NULL;
        } else if (*end == '.' && end > stem) {
            dot = end;
        }
    }

    size_t name_limit = IMAGE_NAME_MAX;
    if (!name || !*name) {
        name = stem;
        if (dot && dot - stem < IMAGE_NAME_MAX)
            name_limit = (size_t)(dot - stem);
    }
    if (end - path > IMAGE_PATH_MAX)
        path = end - IMAGE_PATH_MAX;
    put_text(put_text(record->text, name, text_length(name, name_limit)), path,
             (size_t)(end - path));
}

const char *image_record_path(const struct image_record *record)
{
    return record->text + text_length(record->text, IMAGE_NAME_MAX) + 1;
}

size_t image_record_size(const struct image_record *record)
{
    const char *path = image_record_path(record);
    return (size_t)(path - (const char *)record) + text_length(path, IMAGE_PATH_MAX) + 1;
}

bool image_record_parse(struct image_record *record, const void *payload, size_t size)
{
    if (size > sizeof(*record))
        size = sizeof(*record);
    __builtin_memset(record, 0, sizeof(*record));
    __builtin_memcpy(record, payload, size);

    size_t used = image_record_size(record);
    return used <= size && !image_record_path(record)[-1] && !((const char *)record)[used - 1] &&
           record->base + record->size > record->base &&
           (uint64_t)record->code_offset + record->code_size <= record->size;
}

void image_record_map_in(const struct image_record *image, uint64_t tsc, void *record)
{
    const char *path = image_record_path(image);
    const struct span text = span_of(*path ? path : image_record_name(image));
    struct pmclog_map_in *map_in = record;
    const size_t length = pmclog_padded(sizeof *map_in + text.length + 1);

    *map_in = (struct pmclog_map_in){pmclog_make_header(PMCLOG_MAP_IN, length, tsc),
                                     PMCLOG_KERNEL_PID, 0, image->base};
    span_copy(map_in->path, length - sizeof *map_in, text);
}
