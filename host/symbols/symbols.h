/*
 * From an address in an image to its function, source lines and code. Files are opened and DWARF
 * is read only when a lookup needs them. Every pointer returned lives as long as the `symbols`.
 *
 * An *image address* is a run-time address minus the mapping's slide. For an image record the
 * slide is the base; for an ELF file named by a map-in or exec record it is the link address.
 * Callers pass address - 1 for every frame but the leaf. Names come from untrusted files.
 */
#ifndef HOST_SYMBOLS_SYMBOLS_H
#define HOST_SYMBOLS_SYMBOLS_H

#include "format/image_record.h"
#include "host/symbols/code.h"

struct file_ledger;
struct symbols;
struct image;

struct symbols_options {
    const char *const *paths; /* --symbols: files, or folders to search in depth */
    size_t path_count;
    const char *target; /* the program or disk that ran, or NULL; its folder is searched too */
    const char *root;   /* prefix of map-in paths (pmcstat -r), or NULL */
    const char *agent_folder;  /* holds the agent's own symbol files, or NULL */
    bool quiet;                /* no warnings about missing and refused files */
    struct file_ledger *files; /* gets each file that is used; may be NULL */
};

/* Copies the options. */
struct symbols *symbols_create(const struct symbols_options *options);
void symbols_destroy(struct symbols *symbols);

struct image_mapping {
    struct image *image;
    uint64_t start; /* run-time addresses; the end is exclusive */
    uint64_t end;
    uint64_t slide;
};

/*
 * An image record. Loads of the same code under the same name share one image. In a log that has
 * these, skip the map-in records of pid -1: they repeat them for stock readers.
 */
struct image_mapping symbols_map_record(struct symbols *symbols, const struct image_record *record);

/* An ELF file under the root. Returns false, and warns once for each path, if it is unusable. */
bool symbols_map_file(struct symbols *symbols, const char *path, enum elf_placement placement,
                      uint64_t address, struct image_mapping *mapping);

/* Takes the payload of a symbol record (struct symbol_record). Returns false if it is malformed. */
bool symbols_add_stored(struct symbols *symbols, const void *payload, size_t size);

/* Notes from the agent that the call which returns to `return_address` goes to `target`. */
void symbols_add_call(struct symbols *symbols, uint64_t return_address, uint64_t target);

/*
 * For code that has no symbols: the image address where the function of a frame starts, if its
 * caller's call shows that, and otherwise the frame's own. Both arguments are run-time addresses.
 */
uint64_t symbols_guess_start(struct symbols *symbols, const struct image_mapping *mapping,
                             uint64_t address, uint64_t return_address);

/* Images are numbered from 0, in the order they were first mapped. */
uint32_t image_id(const struct image *image);
/* "DxeCore", or an ELF file's base name. Never empty, and not always unique. */
const char *image_name(const struct image *image);
/* As the log gave it. */
const char *image_path(const struct image *image);
/* The hash of its code in an image record, or 0. */
uint64_t image_identity(const struct image *image);
bool image_has_symbols(struct image *image);
/* The `start` of a version 10.0 map-in for image_file(). False unless stock pmcstat can use it. */
bool image_stock_start(struct image *image, uint64_t slide, uint64_t *start);
/* The file that symbols come from, root included, or NULL. */
const char *image_file(struct image *image);

/* The separate file that holds its debug information, or NULL. */
const char *image_debug_file(struct image *image);
/* The run-time linker that an ELF file asks for, or NULL. */
const char *image_interpreter(struct image *image);
/* Add this to an image address to get the address in image_file(), as gprof wants it. */
uint64_t image_link_bias(struct image *image);
/* The image addresses that hold code. */
void image_code_range(struct image *image, uint64_t *start, uint64_t *end);
/* The code at an image address as it is in the file, or NULL; `size` gets the bytes that follow. */
const uint8_t *image_code(struct image *image, uint64_t address, size_t *size);

/* The name that people know a symbol by. Equal names are equal pointers. */
const char *symbols_demangle(struct symbols *symbols, const char *symbol);

/* False between functions and where nothing is known. A binary search: no DWARF is read. */
bool image_function(struct image *image, uint64_t address, struct image_function *function);

/*
 * The inlined frames at an address, innermost first, and last the function that holds them, which
 * gets no name here. Each line is that of the address, or of the inlined call. Returns their
 * number, which is at least 1.
 */
size_t image_source_frames(struct image *image, uint64_t address,
                           struct source_frame frames[SOURCE_FRAMES_MAX]);

#endif
