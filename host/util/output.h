/*
 * Buffered output to a file, to stdout or to memory. A write returns nothing. The first failure
 * goes into the error that was given at the opening, later writes are dropped, and output_close()
 * returns false.
 */
#ifndef HOST_UTIL_OUTPUT_H
#define HOST_UTIL_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "host/util/error.h"
#include "host/util/file_ledger.h"

struct output {
    char *buffer;
    size_t used;
    size_t capacity;
    struct output_file *file; /* NULL in memory. All zeros is an empty output in memory. */
};

/*
 * Opens `path`; NULL or "-" is stdout. An input in the ledger is refused. An existing file stays as
 * it is, and a new one does not appear, until output_flush() or output_close() has written all so
 * far. The ledger and the error must outlive the output. After a failure it is empty, in memory.
 */
bool output_open(struct output *out, const char *path, struct file_ledger *ledger,
                 struct error *error);

/*
 * The same for a log or a capture, which cannot be made again. The earlier file becomes PATH.old.
 * If a write fails, both get their names back, and what was flushed is left as PATH.partial.
 */
bool output_open_recording(struct output *out, const char *path, struct file_ledger *ledger,
                           struct error *error);

/* Takes over an open descriptor. `name` is for messages. */
void output_adopt(struct output *out, int descriptor, const char *name, struct error *error);

bool output_is_terminal(const struct output *out);
bool output_has_failed(const struct output *out);

/* Whether a flush would take the place of an earlier file. */
bool output_displaces(const struct output *out);

/* Lets others see all that was written so far, under the file's name. */
void output_flush(struct output *out);

/* Flushes and closes. In memory, discards. */
bool output_close(struct output *out);

/* Closes without a flush, so a file that was never flushed leaves no trace. */
bool output_discard(struct output *out);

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
