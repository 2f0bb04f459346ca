/* Payloads of the records that say what code is mapped, and what its functions are called. */
#ifndef FORMAT_IMAGE_RECORD_H
#define FORMAT_IMAGE_RECORD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    IMAGE_NAME_MAX = 63, /* bytes of UTF-8, without the NUL */
    IMAGE_PATH_MAX = 159,
};

enum image_flags {
    /* The identity was taken with the image's own relocation table (format/code_identity.h). */
    IMAGE_HAS_RELOCATION_TABLE = 1,
};

/*
 * An image is mapped at [base, base + size) from this record on, until a map-out record or an
 * overlapping image replaces it. Only the first image_record_size() bytes are sent.
 */
struct image_record {
    uint64_t base;
    uint64_t identity; /* of the code range; 0 if there is none */
    uint32_t size;
    uint32_t code_offset; /* from the base */
    uint32_t code_size;
    uint8_t flags;
    /* The name, NUL, the path on the target or in its build tree, NUL. Either may be empty. */
    char text[IMAGE_NAME_MAX + 1 + IMAGE_PATH_MAX + 1];
} __attribute__((packed));

_Static_assert(offsetof(struct image_record, text) == 29, "image record layout");

/* Describes memory that holds plain code, such as an ELF kernel's. The text is left empty. */
void image_record_from_code(struct image_record *record, const void *base, uint32_t size,
                            uint32_t code_offset, uint32_t code_size);

/*
 * Sets both texts. A NULL or empty name becomes the last part of the path, without its extension.
 * A long name keeps its start and a long path its end. Neither may point into the record.
 */
void image_record_set_text(struct image_record *record, const char *name, const char *path);

static inline const char *image_record_name(const struct image_record *record)
{
    return record->text;
}

const char *image_record_path(const struct image_record *record);
size_t image_record_size(const struct image_record *record);

/* Writes the map-in record that repeats an image record for stock readers. */
enum {
    IMAGE_MAP_IN_MAX = 32 + IMAGE_PATH_MAX + 1
};
void image_record_map_in(const struct image_record *image, uint64_t tsc, void *record);

/* Copies a received payload. Returns false if it is malformed. */
bool image_record_parse(struct image_record *record, const void *payload, size_t size);

/*
 * The recorder stores a function's name before the first sample that touches it. The image is
 * named by its identity, so one record serves every load of it. The name follows, with a NUL.
 */
struct symbol_record {
    uint64_t identity;
    uint32_t start; /* from the image's base */
    uint32_t size;  /* 0: the name is the path of the symbol file that the recorder used */
} __attribute__((packed));

enum {
    SYMBOL_NAME_MAX = 4000
};

#endif
