/* A file that holds code or symbols: ELF or PE. Addresses are the file's own link addresses. */
#ifndef HOST_SYMBOLS_OBJECT_H
#define HOST_SYMBOLS_OBJECT_H

#include "host/symbols/object_file.h"

typedef ARRAY(struct image_function) function_list;

/* NULL, with errno set, unless it is an x86-64 ELF or PE file. */
struct object *object_open(const char *path, struct intern *names);
void object_close(struct object *object);

/* What the agent would get for the code of `record`, had it been loaded from `address` on. */
uint64_t object_identity(const struct object *object, uint64_t address,
                         const struct image_record *record);

/* Sorted, with no overlap. Labels count only `with_labels`, and only where no function does. */
function_list object_functions(struct object *object, bool with_labels);

/* As image_source_frames(), but with names as the file has them. */
size_t object_source_frames(struct object *object, uint64_t address, struct source_frame *frames);

#endif
