/* The forms of a record on the wire, and of an id: whatever is written is read back. */
#include "format/wire/record.h"
#include "tests/support/unit.h"

enum {
    RECORDS_A_FRAME = 4
};

/* Of any width, and often aligned. */
static uint64_t any_number(uint64_t *seed)
{
    const uint64_t number = random_below(seed, 0);

    return number >> random_below(seed, 64) << random_below(seed, 16);
}

/* Some are too short, too long or not ended, and so must go as plain bytes. */
static size_t make_image(uint64_t *seed, uint8_t *payload)
{
    static const char likely[] = "DxeDxeDx_azAZ@[`{.\\\xC3\xA9";
    const struct image_record image = {.base = any_number(seed),
                                       .identity = any_number(seed),
                                       .size = (uint32_t)any_number(seed),
                                       .code_offset = (uint32_t)any_number(seed) & 0x3240,
                                       .code_size = (uint32_t)any_number(seed),
                                       .flags = (uint8_t)any_number(seed)};
    const size_t size = 24 + random_below(seed, sizeof(image) - 20);

    memcpy(payload, &image, sizeof(image));
    for (size_t i = offsetof(struct image_record, text); i < size; i++)
        payload[i] = (uint8_t)likely[random_below(seed, sizeof(likely))];
    payload[size - 1] = !random_below(seed, 8);
    return size;
}

static size_t make_calls(uint64_t *seed, uint8_t *payload)
{
    const size_t words = random_below(seed, 140);

    for (size_t i = 0; i < words; i++)
        memcpy(payload + 8 * i, &(uint64_t){any_number(seed)}, 8);
    return 8 * words;
}

static struct frame_reader reader_of(struct frame_writer *writer)
{
    static uint8_t bytes[RECORDS_A_FRAME * FRAME_MAX_BYTES];
    struct frame_receiver receiver = {.bytes = bytes, .capacity = sizeof(bytes)};
    struct frame_reader reader;
    const uint32_t length = frame_end(writer);

    for (uint32_t i = 0; i < length; i++)
        assert_int_equal(frame_receive(&receiver, writer->bytes[i], &reader),
                         i + 1 < length ? FRAME_NOTHING : FRAME_WHOLE);
    assert_int_equal(frame_get(&reader, FRAME_KIND_BITS), FRAME_RECORDS);
    return reader;
}

TEST(images_and_calls_come_back_byte_for_byte)
{
    static uint64_t sent[RECORDS_A_FRAME][PMCLOG_MAX_RECORD / 8], got[PMCLOG_MAX_RECORD / 8];
    static uint8_t frame[RECORDS_A_FRAME * FRAME_MAX_BYTES], payload[2048];
    uint64_t seed = 1;

    for (int round = 0; round < 2000; round++) {
        struct codec_header writing = {.time = any_number(&seed)}, reading = writing;
        struct record_history written = {0}, read = {0};
        struct frame_writer writer;

        frame_begin(&writer, frame, FRAME_RECORDS);
        for (int i = 0; i < RECORDS_A_FRAME; i++) {
            /* Calls take the time of what came before them. */
            if (random_below(&seed, 2))
                extension_write(sent[i], EXTENSION_IMAGE, payload, make_image(&seed, payload),
                                any_number(&seed));
            else
                extension_write(sent[i], EXTENSION_CALL_TARGET, payload, make_calls(&seed, payload),
                                writing.time);
            record_put(&writer, &writing, &written, (const void *)sent[i]);
        }

        struct frame_reader reader = reader_of(&writer);

        for (int i = 0; i < RECORDS_A_FRAME; i++) {
            assert_true(record_get(&reader, &reading, &read, (void *)got));
            assert_memory_equal(got, sent[i], ((const struct pmclog_header *)sent[i])->length);
        }
        assert_int_equal(reading.time, writing.time);
    }
}

TEST(every_id_comes_back_whatever_the_size_of_the_table)
{
    static uint8_t frame[FRAME_MAX_BYTES];

    for (struct codec_header header = {.next_id = 1}; header.next_id < 300; header.next_id++) {
        struct frame_writer writer;

        frame_begin(&writer, frame, FRAME_RECORDS);
        for (uint32_t id = 0; id < header.next_id; id++)
            codec_put_id(&writer, &header, id);

        struct frame_reader reader = reader_of(&writer);

        for (uint32_t id = 0; id < header.next_id; id++)
            assert_int_equal(codec_get_id(&reader, &header), id);
        assert_false(reader.overrun);
    }
}

RUN_TESTS(CASE(images_and_calls_come_back_byte_for_byte),
          CASE(every_id_comes_back_whatever_the_size_of_the_table))
