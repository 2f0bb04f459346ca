/* The function names that a log holds, by the identity of their image. All zeros is empty. */
#ifndef HOST_SYMBOLS_STORED_H
#define HOST_SYMBOLS_STORED_H

#include <stdbool.h>

#include "host/symbols/code.h"
#include "host/util/map.h"

struct stored_names {
    struct map trees; /* names arrive in any order, and between lookups */
};

/* A function that overlaps an earlier one is ignored. Its name is not copied. */
void stored_add(struct stored_names *stored, uint64_t identity, struct image_function function);

bool stored_has_any(const struct stored_names *stored, uint64_t identity);

/* NULL if no function holds the address. */
const struct image_function *stored_find(const struct stored_names *stored, uint64_t identity,
                                         uint64_t address);

void stored_free(struct stored_names *stored);

#endif
