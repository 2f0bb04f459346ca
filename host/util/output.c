#include "host/util/output.h"

#include <stdio.h>

#include "host/util/output_file.h"

enum {
    FILE_BUFFER_SIZE = 128 * 1024,
    MAX_DIGITS = 20
};

static bool attach(struct output *out, struct output_file *file)
{
    *out = (struct output){0};
    if (file)
        *out = (struct output){
            .buffer = xmalloc(FILE_BUFFER_SIZE), .capacity = FILE_BUFFER_SIZE, .file = file};
    return file != NULL;
}

bool output_open(struct output *out, const char *path, struct file_ledger *ledger,
                 struct error *error)
{
    return attach(out, output_file_open(path, FILE_REPORT, ledger, error));
}

bool output_open_recording(struct output *out, const char *path, struct file_ledger *ledger,
                           struct error *error)
{
    return attach(out, output_file_open(path, FILE_RECORDING, ledger, error));
}

void output_adopt(struct output *out, int descriptor, const char *name, struct error *error)
{
    attach(out, output_file_adopt(descriptor, name, error));
}

bool output_is_terminal(const struct output *out)
{
    return out->file && output_file_is_terminal(out->file);
}

bool output_has_failed(const struct output *out)
{
    return out->file && output_file_has_failed(out->file);
}

bool output_displaces(const struct output *out)
{
    return out->file && output_file_displaces(out->file);
}

static void write_buffer(struct output *out)
{
    if (!out->file || !out->used)
        return;
    output_file_write(out->file, out->buffer, out->used);
    out->used = 0;
}

void output_flush(struct output *out)
{
    write_buffer(out);
    if (out->file)
        output_file_publish(out->file);
}

bool output_discard(struct output *out)
{
    bool succeeded = !out->file || output_file_close(out->file);

    free(out->buffer);
    *out = (struct output){0};
    return succeeded;
}

bool output_close(struct output *out)
{
    output_flush(out);
    return output_discard(out);
}

char *output_take(struct output *out)
{
    output_char(out, '\0');

    char *text = out->buffer;
    *out = (struct output){0};
    return text;
}

void output_make_room(struct output *out, size_t size)
{
    write_buffer(out);
    out->buffer = array_room(out->buffer, &out->capacity, out->used + size, 1);
}

void output_printf(struct output *out, const char *format, ...)
{
    for (size_t needed = 1;;) {
        va_list arguments;

        if (!out->buffer || needed > out->capacity - out->used)
            output_make_room(out, needed);
        va_start(arguments, format);
        int length =
            vsnprintf(out->buffer + out->used, out->capacity - out->used, format, arguments);
        va_end(arguments);

        if (length < 0) /* only for text of 2 GiB */
            return;
        needed = (size_t)length + 1;
        if (needed <= out->capacity - out->used) {
            out->used += (size_t)length;
            return;
        }
    }
}

static inline void output_number(struct output *out, uint64_t value, unsigned base)
{
    char digits[MAX_DIGITS];
    size_t first = sizeof(digits);

    do {
        digits[--first] = "0123456789abcdef"[value % base];
        value /= base;
    } while (value);
    output_bytes(out, digits + first, sizeof(digits) - first);
}

void output_decimal(struct output *out, uint64_t value)
{
    output_number(out, value, 10);
}

void output_hex(struct output *out, uint64_t value)
{
    output_number(out, value, 16);
}

void output_repeat(struct output *out, char character, size_t count)
{
    memset(output_claim(out, count), character, count);
}
