#ifndef HOST_UTIL_PATHS_H
#define HOST_UTIL_PATHS_H

#include <stddef.h>

#include "host/util/error.h"

/* The folder of the agent's files: lib/pmckit beside the program, or beside its bin folder. The
 * caller frees the result. */
char *kit_folder(void);

/* A file in it, or NULL if that is missing. The caller frees the result. */
char *kit_file(const char *name, struct error *error);

/* The folder that holds a path. The caller frees the result. */
char *path_folder(const char *path);

/* A program on the PATH, or NULL. The caller frees the result. */
char *find_program(const char *name);

/* A regular file, mapped whole for reading; or NULL, with errno set. */
const void *map_file(const char *path, size_t *size);
void unmap_file(const void *bytes, size_t size);

#endif
