#include "format/wire/frame.h"

enum {
    BYTE_BITS = 7,
    TOP_BIT = 0x80,
    CHECK_BYTES = 5,
    SIZE_BITS = 10,
    NUMBER_STEP_BITS = 3,
};

/* CRC-32 as zlib computes it, a nibble at a time: the agent cannot link zlib. */
static uint32_t checksum(uint32_t so_far, const uint8_t *bytes, uint32_t size)
{
#define CRC_BIT(value)    ((value) >> 1 ^ (1 & (value) ? 0xEDB88320u : 0))
#define CRC_NIBBLE(value) CRC_BIT(CRC_BIT(CRC_BIT(CRC_BIT(value))))
#define CRC_FOUR(first)                                                                            \
    CRC_NIBBLE(first), CRC_NIBBLE((first) + 1), CRC_NIBBLE((first) + 2), CRC_NIBBLE((first) + 3)
    static const uint32_t table[16] = {CRC_FOUR(0u), CRC_FOUR(4u), CRC_FOUR(8u), CRC_FOUR(12u)};
    uint32_t crc = ~so_far;

    while (size--) {
        crc ^= *bytes++;
        crc = crc >> 4 ^ table[crc & 15];
        crc = crc >> 4 ^ table[crc & 15];
    }
    return ~crc;
}

void frame_begin(struct frame_writer *writer, uint8_t *bytes, enum frame_kind kind)
{
    bytes[0] = FRAME_OPEN;
    *writer = (struct frame_writer){.bytes = bytes, .length = 1};
    frame_put(writer, kind, FRAME_KIND_BITS);
}

void frame_put(struct frame_writer *writer, uint64_t value, unsigned bits)
{
    while (writer->pending_count + bits >= BYTE_BITS) {
        const unsigned taken = BYTE_BITS - writer->pending_count;

        writer->bytes[writer->length++] =
            (uint8_t)(TOP_BIT | writer->pending | value << writer->pending_count);
        writer->check = checksum(writer->check, writer->bytes + writer->length - 1, 1);
        value >>= taken;
        bits -= taken;
        writer->pending = writer->pending_count = 0;
    }
    writer->pending |= (uint32_t)(value & ((1u << bits) - 1)) << writer->pending_count;
    writer->pending_count += bits;
}

/* Each 1 before the first 0 makes the number NUMBER_STEP_BITS wider. */
static unsigned number_steps(uint64_t value, unsigned base_bits)
{
    const unsigned width = value ? 64 - (unsigned)__builtin_clzll(value) : 0;

    return width <= base_bits ? 0 : (width - base_bits + NUMBER_STEP_BITS - 1) / NUMBER_STEP_BITS;
}

unsigned frame_number_bits(uint64_t value, unsigned base_bits)
{
    return 1 + base_bits + number_steps(value, base_bits) * (NUMBER_STEP_BITS + 1);
}

void frame_put_number(struct frame_writer *writer, uint64_t value, unsigned base_bits)
{
    const unsigned steps = number_steps(value, base_bits);

    frame_put(writer, (UINT64_C(1) << steps) - 1, steps + 1);
    frame_put(writer, value, base_bits + steps * NUMBER_STEP_BITS);
}

uint32_t frame_end(struct frame_writer *writer)
{
    if (writer->pending_count)
        frame_put(writer, 0, BYTE_BITS - writer->pending_count);
    frame_put(writer, writer->check, CHECK_BYTES * BYTE_BITS);
    writer->bytes[writer->length++] = FRAME_CLOSE;
    return writer->length;
}

uint64_t frame_get(struct frame_reader *reader, unsigned bits)
{
    uint64_t value = 0;

    for (unsigned got = 0; got < bits;) {
        if (!reader->pending_count) {
            reader->overrun |= reader->next == reader->end;
            reader->pending = reader->overrun ? 0 : *reader->next++ & (TOP_BIT - 1u);
            reader->pending_count = BYTE_BITS;
        }

        const unsigned taken =
            bits - got < reader->pending_count ? bits - got : reader->pending_count;

        if (got < 64)
            value |= (reader->pending & ((UINT64_C(1) << taken) - 1)) << got;
        reader->pending >>= taken;
        reader->pending_count -= taken;
        got += taken;
    }
    return value;
}

uint64_t frame_get_number(struct frame_reader *reader, unsigned base_bits)
{
    while (frame_get(reader, 1))
        base_bits += NUMBER_STEP_BITS;
    return frame_get(reader, base_bits);
}

static enum frame_event check_frame(const struct frame_receiver *receiver,
                                    struct frame_reader *reader)
{
    if (receiver->length <= CHECK_BYTES)
        return FRAME_DAMAGED;

    const uint32_t size = receiver->length - CHECK_BYTES;
    struct frame_reader check = {.next = receiver->bytes + size,
                                 .end = receiver->bytes + receiver->length};

    if (frame_get(&check, CHECK_BYTES * BYTE_BITS) != checksum(0, receiver->bytes, size))
        return FRAME_DAMAGED;
    *reader = (struct frame_reader){.next = receiver->bytes, .end = receiver->bytes + size};
    return FRAME_WHOLE;
}

enum frame_event frame_receive(struct frame_receiver *receiver, uint8_t byte,
                               struct frame_reader *reader)
{
    const bool was_inside = receiver->inside;

    if (byte == FRAME_OPEN) {
        receiver->inside = true;
        receiver->length = 0;
        return was_inside ? FRAME_DAMAGED : FRAME_NOTHING;
    }
    if (byte == FRAME_CLOSE) {
        receiver->inside = false;
        return was_inside ? check_frame(receiver, reader) : FRAME_DAMAGED;
    }
    if (!was_inside || byte < TOP_BIT)
        return FRAME_TEXT;
    if (receiver->length == receiver->capacity) {
        receiver->inside = false;
        return FRAME_DAMAGED;
    }
    receiver->bytes[receiver->length++] = byte;
    return FRAME_NOTHING;
}

uint32_t frame_write_message(uint8_t bytes[FRAME_CONTROL_BYTES], enum frame_kind kind,
                             uint32_t sequence, const void *message, uint32_t size)
{
    struct frame_writer writer;

    frame_begin(&writer, bytes, kind);
    frame_put(&writer, sequence, 32);
    frame_put(&writer, size, SIZE_BITS);
    for (uint32_t i = 0; i < size; i++)
        frame_put(&writer, ((const uint8_t *)message)[i], 8);
    return frame_end(&writer);
}

bool frame_read_message(struct frame_reader *reader, uint32_t *sequence, void *message,
                        uint32_t *size)
{
    const uint32_t room = *size;

    *sequence = (uint32_t)frame_get(reader, 32);
    *size = (uint32_t)frame_get(reader, SIZE_BITS);
    if (*size > room)
        return false;
    for (uint32_t i = 0; i < *size; i++)
        ((uint8_t *)message)[i] = (uint8_t)frame_get(reader, 8);
    return !reader->overrun;
}
