/* What a symbol file can say about code. */
#ifndef HOST_SYMBOLS_CODE_H
#define HOST_SYMBOLS_CODE_H

#include <stdint.h>

enum elf_placement {
    ELF_MAP_IN_9,  /* `address` is the start in a map-in record of version 9.3 */
    ELF_MAP_IN_10, /* the same for version 10.0 */
    ELF_SLIDE,     /* `address` is the slide itself, as for exec */
    ELF_ENTRY,     /* `address` is where its entry point is, as for exec in version 9.3 */
};

struct image_function {
    uint64_t start; /* image addresses; the end is exclusive */
    uint64_t end;
    const char *symbol; /* as in the file */
};

struct source_frame {
    const char *function; /* demangled; NULL if unknown. Equal names are equal pointers. */
    const char *file;     /* with its folder; NULL if unknown. Equal paths are equal pointers. */
    uint32_t line;        /* 0 if unknown */
};

enum {
    SOURCE_FRAMES_MAX = 64
};

#endif
