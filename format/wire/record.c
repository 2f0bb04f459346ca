#include "format/wire/record.h"

/* A form starts with as many 1 bits as its number, and all but the last then have a 0. */
enum form {
    FORM_CALLS,
    FORM_IMAGE,
    FORM_BYTES,
};

/* The symbols of an image's text. Those before the first are the small letters. */
enum symbol {
    SYMBOL_NUL = 26,
    SYMBOL_UNDERSCORE,
    SYMBOL_DXE,     /* which ends the names of most UEFI drivers */
    SYMBOL_CAPITAL, /* its letter follows */
    SYMBOL_BYTE,    /* 8 bits follow */
    SYMBOL_END,     /* the last NUL */
};

enum {
    TYPE_BITS = 5,
    LENGTH_BITS = 6,
    SYMBOL_BITS = 5,
    ROUND_BITS = 6,
    IMAGE_TIME_BITS = 15,
    TARGET_BITS = 10, /* from the return address before, which mostly lies in that function */
    RETURN_BITS = 15,
    MOST_CALLS = 64,
    TEXT_START = offsetof(struct image_record, text),
};

static const uint8_t round_shifts[] = {0, 5, 6, 12};

/* A number that is likely to be aligned. */
static void put_round(struct frame_writer *writer, uint64_t value)
{
    unsigned choice = 3;

    while (value & ((UINT64_C(1) << round_shifts[choice]) - 1))
        choice--;
    frame_put(writer, choice, 2);
    frame_put_number(writer, value >> round_shifts[choice], ROUND_BITS);
}

static uint64_t get_round(struct frame_reader *reader)
{
    const unsigned shift = round_shifts[frame_get(reader, 2)];

    return frame_get_number(reader, ROUND_BITS) << shift;
}

/* A record that is sent again is older than the samples around it, and leaves their time alone. */
static void move_time(struct codec_header *header, uint64_t time)
{
    if (header->is_version_1 || (int64_t)(time - header->time) > 0)
        header->time = time;
}

static void put_time(struct frame_writer *writer, struct codec_header *header, uint64_t time,
                     unsigned base_bits)
{
    frame_put_number(writer, zigzag(time - header->time), base_bits);
    move_time(header, time);
}

static uint64_t get_time(struct frame_reader *reader, struct codec_header *header,
                         unsigned base_bits)
{
    const uint64_t time = header->time + unzigzag(frame_get_number(reader, base_bits));

    move_time(header, time);
    return time;
}

/* Most of a record's bytes are zero, and each of those costs one bit. */
static void put_bytes(struct frame_writer *writer, struct codec_header *header,
                      const struct pmclog_header *record)
{
    const uint8_t *bytes = (const uint8_t *)record;

    frame_put(writer, record->type, TYPE_BITS);
    frame_put_number(writer, record->length - sizeof *record, LENGTH_BITS);
    put_time(writer, header, record->tsc, 0);
    for (size_t i = sizeof *record; i < record->length; i++)
        frame_put(writer, bytes[i] ? (unsigned)bytes[i] << 1 | 1 : 0, bytes[i] ? 9 : 1);
}

static bool get_bytes(struct frame_reader *reader, struct codec_header *header,
                      struct pmclog_header *record)
{
    const enum pmclog_type type = (enum pmclog_type)frame_get(reader, TYPE_BITS);
    const uint64_t length = frame_get_number(reader, LENGTH_BITS);
    uint8_t *bytes = (uint8_t *)record + sizeof *record;

    if (length > PMCLOG_MAX_RECORD - sizeof *record)
        return false;
    *record = pmclog_make_header(type, length + sizeof *record, get_time(reader, header, 0));
    for (size_t i = 0; i < length; i++)
        bytes[i] = frame_get(reader, 1) ? (uint8_t)frame_get(reader, 8) : 0;
    return true;
}

/* The calls run from the sampled function outwards, so each address is near the one before. */
static void put_calls(struct frame_writer *writer, struct record_history *history,
                      const struct extension_call_target *calls, size_t count)
{
    frame_put_number(writer, count - 1, 1);
    for (size_t i = 0; i < count; i++) {
        frame_put_number(writer, zigzag(calls[i].target - history->address), TARGET_BITS);
        frame_put_number(writer, zigzag(calls[i].return_address - calls[i].target), RETURN_BITS);
        history->address = calls[i].return_address;
    }
}

static bool get_calls(struct frame_reader *reader, uint64_t time, struct record_history *history,
                      struct pmclog_header *record)
{
    const uint64_t last = frame_get_number(reader, 1);

    if (last >= MOST_CALLS)
        return false;

    struct extension_call_target *calls =
        extension_begin(record, EXTENSION_CALL_TARGET, (last + 1) * sizeof *calls, time);

    for (size_t i = 0; i <= last; i++) {
        calls[i].target = history->address + unzigzag(frame_get_number(reader, TARGET_BITS));
        history->address = calls[i].target + unzigzag(frame_get_number(reader, RETURN_BITS));
        calls[i].return_address = history->address;
    }
    return true;
}

/* `end` is at the last NUL. */
static void put_text(struct frame_writer *writer, const char *text, const char *end)
{
    for (; text < end; text++) {
        const unsigned byte = (uint8_t)*text;

        if (byte - 'a' < 26) {
            frame_put(writer, byte - 'a', SYMBOL_BITS);
        } else if (!byte || byte == '_') {
            frame_put(writer, byte ? SYMBOL_UNDERSCORE : SYMBOL_NUL, SYMBOL_BITS);
        } else if (byte == 'D' && text[1] == 'x' && text[2] == 'e') {
            frame_put(writer, SYMBOL_DXE, SYMBOL_BITS);
            text += 2;
        } else if (byte - 'A' < 26) {
            frame_put(writer, SYMBOL_CAPITAL | (byte - 'A') << SYMBOL_BITS, 2 * SYMBOL_BITS);
        } else {
            frame_put(writer, SYMBOL_BYTE | byte << SYMBOL_BITS, SYMBOL_BITS + 8);
        }
    }
    frame_put(writer, SYMBOL_END, SYMBOL_BITS);
}

/* Returns its size with the last NUL, or 0 if it does not fit. */
static size_t get_text(struct frame_reader *reader, char *text, size_t room)
{
    for (size_t size = 0; size < room; size++) {
        const unsigned symbol = (unsigned)frame_get(reader, SYMBOL_BITS);

        if (symbol == SYMBOL_DXE) {
            if (room - size < 3)
                break;
            __builtin_memcpy(text + size, "Dxe", 3);
            size += 2;
        } else if (symbol == SYMBOL_CAPITAL) {
            text[size] = (char)('A' + frame_get(reader, SYMBOL_BITS));
        } else if (symbol == SYMBOL_BYTE) {
            text[size] = (char)frame_get(reader, 8);
        } else {
            text[size] = (char)(symbol < SYMBOL_NUL           ? 'a' + symbol
                                : symbol == SYMBOL_UNDERSCORE ? '_'
                                                              : 0);
        }
        if (symbol == SYMBOL_END)
            return size + 1;
    }
    return 0;
}

static void put_image(struct frame_writer *writer, struct record_history *history,
                      const struct image_record *image, size_t size)
{
    const bool is_lower = image->base < history->address;
    const bool differs =
        image->code_offset != history->code_offset || image->flags != history->image_flags;

    frame_put(writer, is_lower | (unsigned)differs << 1, 2);
    put_round(writer, is_lower ? history->address - image->base : image->base - history->address);
    if (differs) {
        put_round(writer, image->code_offset);
        frame_put_number(writer, image->flags, 1);
    }
    put_round(writer, image->size);
    put_round(writer, image->size - image->code_offset - image->code_size);
    frame_put(writer, image->identity, 64);
    put_text(writer, image->text, (const char *)image + size - 1);
    *history = (struct record_history){image->base, image->code_offset, image->flags};
}

static bool get_image(struct frame_reader *reader, uint64_t time, struct record_history *history,
                      struct pmclog_header *record)
{
    const uint64_t choices = frame_get(reader, 2), distance = get_round(reader);
    struct image_record image;

    history->address += choices & 1 ? -distance : distance;
    if (choices & 2) {
        history->code_offset = (uint32_t)get_round(reader);
        history->image_flags = (uint8_t)frame_get_number(reader, 1);
    }
    image.base = history->address;
    image.code_offset = history->code_offset;
    image.flags = history->image_flags;
    image.size = (uint32_t)get_round(reader);
    image.code_size = image.size - image.code_offset - (uint32_t)get_round(reader);
    image.identity = frame_get(reader, 64);

    const size_t text_size = get_text(reader, image.text, sizeof image.text);

    extension_write(record, EXTENSION_IMAGE, &image, TEXT_START + text_size, time);
    return text_size;
}

/* A short form keeps no padding, and takes no payload that the agent would not write. */
static enum form form_of(const struct pmclog_header *record)
{
    const struct extension_header *extension = extension_of(record);
    const size_t size = extension ? extension->payload_length : 0;

    if (!size || record->length != extension_length(size))
        return FORM_BYTES;
    if (extension->kind == EXTENSION_CALL_TARGET &&
        size % sizeof(struct extension_call_target) == 0 &&
        size / sizeof(struct extension_call_target) <= MOST_CALLS)
        return FORM_CALLS;
    if (extension->kind == EXTENSION_IMAGE && size > TEXT_START &&
        size <= sizeof(struct image_record) && !((const char *)(extension + 1))[size - 1])
        return FORM_IMAGE;
    return FORM_BYTES;
}

void record_put(struct frame_writer *writer, struct codec_header *header,
                struct record_history *history, const struct pmclog_header *record)
{
    const struct extension_header *extension = (const struct extension_header *)record;
    const enum form form = form_of(record);

    frame_put(writer, (1u << form) - 1, form + (form != FORM_BYTES));
    if (form == FORM_CALLS) {
        put_calls(writer, history, (const void *)(extension + 1),
                  extension->payload_length / sizeof(struct extension_call_target));
    } else if (form == FORM_IMAGE) {
        put_time(writer, header, record->tsc, IMAGE_TIME_BITS);
        put_image(writer, history, (const void *)(extension + 1), extension->payload_length);
    } else {
        put_bytes(writer, header, record);
    }
}

bool record_get(struct frame_reader *reader, struct codec_header *header,
                struct record_history *history, struct pmclog_header *record)
{
    bool fits;

    if (!header->is_version_1 && !frame_get(reader, 1))
        fits = get_calls(reader, header->time, history, record);
    else if (!header->is_version_1 && !frame_get(reader, 1))
        fits = get_image(reader, get_time(reader, header, IMAGE_TIME_BITS), history, record);
    else
        fits = get_bytes(reader, header, record);
    return fits && !reader->overrun && pmclog_header_is_sound(record);
}
