/*
 * Checked frames of bits on a line that a console also writes to. A frame's bytes all have their
 * top bit set, so ASCII text can fall anywhere, even inside one. docs/internals/wire-format.md has
 * the rules.
 */
#ifndef FORMAT_WIRE_FRAME_H
#define FORMAT_WIRE_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    FRAME_OPEN = 0x1E,
    FRAME_CLOSE = 0x1F,
    FRAME_MAX_BYTES = 8192,
    FRAME_CONTROL_BYTES = 1200, /* holds any control message */
    FRAME_KIND_BITS = 4,
};

enum frame_kind {
    FRAME_RECORDS_1 = 1, /* version 1, which is only read */
    FRAME_REQUEST = 2,
    FRAME_REPLY = 3,
    FRAME_RECORDS = 4,
    FRAME_RECEIPT = 5,
};

/* The caller sees to it that the frame fits `bytes`. */
struct frame_writer {
    uint8_t *bytes;
    uint32_t length;
    uint32_t pending, pending_count; /* bits that do not fill a byte yet */
    uint32_t check;                  /* so far, which keeps frame_end() short */
};

void frame_begin(struct frame_writer *writer, uint8_t *bytes, enum frame_kind kind);
void frame_put(struct frame_writer *writer, uint64_t value, unsigned bits);

/* A number whose size is not known. One below 2^`base_bits` costs `base_bits` + 1 bits. */
void frame_put_number(struct frame_writer *writer, uint64_t value, unsigned base_bits);
unsigned frame_number_bits(uint64_t value, unsigned base_bits);

/* Returns the frame's length on the line. */
uint32_t frame_end(struct frame_writer *writer);

struct frame_reader {
    const uint8_t *next, *end;
    uint32_t pending, pending_count;
    bool overrun; /* it read past the end, and got zeros */
};

uint64_t frame_get(struct frame_reader *reader, unsigned bits);
uint64_t frame_get_number(struct frame_reader *reader, unsigned base_bits);

static inline uint64_t zigzag(uint64_t difference)
{
    return difference << 1 ^ (uint64_t)((int64_t)difference >> 63);
}

static inline uint64_t unzigzag(uint64_t value)
{
    return value >> 1 ^ -(value & 1);
}

/* Set `bytes` and `capacity`, and zero the rest. */
struct frame_receiver {
    uint8_t *bytes;
    uint32_t capacity;
    uint32_t length;
    bool inside;
};

enum frame_event {
    FRAME_NOTHING,
    FRAME_TEXT, /* the byte is the console's */
    FRAME_DAMAGED,
    FRAME_WHOLE, /* `reader` is at its kind */
};

enum frame_event frame_receive(struct frame_receiver *receiver, uint8_t byte,
                               struct frame_reader *reader);

/* A whole request or reply. Returns its length on the line. */
uint32_t frame_write_message(uint8_t bytes[FRAME_CONTROL_BYTES], enum frame_kind kind,
                             uint32_t sequence, const void *message, uint32_t size);

/* After the kind. `size` is the room on entry. False if the frame is malformed. */
bool frame_read_message(struct frame_reader *reader, uint32_t *sequence, void *message,
                        uint32_t *size);

#endif
