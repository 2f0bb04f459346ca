/*
 * Buffered output to a file, to stdout or to memory. No call returns an error: a failure ends the
 * program with a message that names the file (EX_CANTCREAT or EX_IOERR).
 */
#ifndef HOST_UTIL_OUTPUT_H
#define HOST_UTIL_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "host/util/diag.h"

struct output {
    char *buffer;
    size_t used;
    size_t capacity;
    struct output_file *file; /* NULL in memory. All zeros is an empty output in memory. */
};

/* Never write to this file, under any of its names. Call one of these for each file you read. */
void output_protect_path(const char *path);
void output_protect_fd(int fd);

/* Fail if `path` is a protected file. For code that renames or writes files by other means. */
void output_check_path(const char *path);

/*
 * Open `path`; NULL or "-" is stdout. Until the first bytes are flushed an existing file keeps its
 * contents, and a new one is removed again if the program exits.
 */
void output_open(struct output *out, const char *path);

/* The same for an open descriptor, which it takes over. `name` is for messages. */
void output_adopt(struct output *out, int fd, const char *name);

bool output_is_terminal(const struct output *out);
void output_flush(struct output *out);

/* Flush, check and close. In memory, discard. */
void output_close(struct output *out);

/* Close without writing what is buffered. A new file that is still empty is removed. */
void output_discard(struct output *out);

/* End an output in memory and return its bytes, followed by a NUL. The caller frees them. */
char *output_take(struct output *out);

void output_printf(struct output *out, const char *format, ...) PRINTF_LIKE(2);

/* These are several times faster than output_printf. Hex is in lower case, with no prefix. */
void output_decimal(struct output *out, uint64_t value);
void output_hex(struct output *out, uint64_t value);
void output_repeat(struct output *out, char character, size_t count);

void output_make_room(struct output *out, size_t size);

/* Add `size` bytes for the caller to fill in. */
static inline char *output_claim(struct output *out, size_t size)
{
    if (!out->buffer || size > out->capacity - out->used)
        output_make_room(out, size);
    out->used += size;
    return out->buffer + out->used - size;
}

static inline void output_bytes(struct output *out, const void *bytes, size_t size)
{
    if (size)
        memcpy(output_claim(out, size), bytes, size);
}

static inline void output_text(struct output *out, const char *text)
{
    output_bytes(out, text, strlen(text));
}

static inline void output_char(struct output *out, char character)
{
    *output_claim(out, 1) = character;
}

#endif
