/* The serial codec, end to end, on a made-up session that is damaged in seeded ways. */
#include "format/wire/encoder.h"
#include "host/feed/line.h"
#include "host/util/intern.h"
#include "tests/support/unit.h"

enum {
    IMAGE_BYTES = 0x10000,
    IMAGES = 6,
    STEP = 350000,
};

/* The truth about a sample includes which image was mapped at each of its addresses. */
struct world {
    uint64_t identities[IMAGES];
    uint64_t samples, lost, unknown_samples, worst_time_error;
    bool closed;
};

static struct {
    struct encoder encoder;
    struct output wire, text;
    struct intern truths;
    struct world sent;
    uint64_t tsc, record[PMCLOG_MAX_RECORD / 8];
    uint64_t memory[256 * 1024 / 8];
} session;

static uint64_t base_of(uint64_t image)
{
    return 0x7E000000 + image * IMAGE_BYTES;
}

static void observe(struct world *world, const struct pmclog_header *record)
{
    const struct image_record *image = image_of_record(record);
    const struct pmclog_callchain *sample = (const void *)record;
    struct output truth = {0};

    if (image)
        world->identities[(image->base - base_of(0)) / IMAGE_BYTES] = image->identity;
    world->lost += record->type == PMCLOG_DROP ? ((const struct pmclog_drop *)record)->count : 0;
    world->closed |= record->type == PMCLOG_CLOSE;
    if (record->type != PMCLOG_CALLCHAIN)
        return;
    output_bytes(&truth, record + 1, record->length - sizeof(*record));
    for (size_t i = 0; i < pmclog_frame_count(sample); i++) {
        uint64_t index = (sample->frames[i] - base_of(0)) / IMAGE_BYTES;

        output_bytes(&truth, &world->identities[index < IMAGES ? index : 0],
                     index < IMAGES ? 8 : 0);
    }
    if (world == &session.sent)
        intern_bytes(&session.truths, truth.buffer, truth.used);
    world->unknown_samples +=
        intern_find(&session.truths, truth.buffer, truth.used) == INTERN_ABSENT;
    world->samples++;
    if (!world->lost)
        world->worst_time_error =
            MAX(world->worst_time_error,
                (uint64_t)llabs((int64_t)(record->tsc - world->samples * STEP)));
    output_close(&truth);
}

static void send(const void *record)
{
    struct encoded result;

    observe(&session.sent, record);
    do {
        result = encoder_add(&session.encoder, record);
        for (uint32_t copy = 0; copy < result.copies; copy++)
            output_bytes(&session.wire, result.bytes, result.length);
    } while (!result.taken);
}

static void send_extension(enum extension_kind kind, const void *payload, size_t size)
{
    extension_write(session.record, kind, payload, size, session.tsc);
    send(session.record);
}

static void send_image(uint64_t index, uint64_t identity)
{
    struct image_record image = {.base = base_of(index), .identity = identity, .size = IMAGE_BYTES};

    image_record_set_text(&image, NULL, "\\EFI\\module.efi");
    send_extension(EXTENSION_IMAGE, &image, image_record_size(&image));
}

/* A few hot paths and many cold ones, as in real programs. */
static void send_sample(uint64_t *seed)
{
    struct pmclog_callchain *sample = (void *)session.record;
    uint64_t path = random_below(seed, 1 + random_below(seed, 1 + random_below(seed, 24)));
    size_t depth = random_below(seed, 5000) ? 8 + path % 12 : PMCLOG_MAX_FRAMES;
    uint32_t cpu = (uint32_t)random_below(seed, 2);

    session.tsc += STEP;
    *sample =
        (struct pmclog_callchain){pmclog_make_header(PMCLOG_CALLCHAIN, sizeof(*sample) + depth * 8,
                                                     session.tsc + random_below(seed, STEP)),
                                  (int32_t)cpu - 1, cpu * 7, event_pmcid(path % 2),
                                  cpu << 16 | (path == 5 ? PMCLOG_SAMPLE_CUT : 0)};
    for (size_t level = 0; level < depth; level++) {
        uint64_t site = level < 6 ? level : path * 1000 + level;

        sample->frames[depth - 1 - level] = base_of(0) + random_below(&site, IMAGES * IMAGE_BYTES);
    }
    sample->frames[0] = path == 9 ? random_below(seed, 0)
                                  : (sample->frames[0] & ~UINT64_C(63)) + random_below(seed, 8) * 5;
    send(sample);
}

static void begin(uint64_t samples, uint64_t seed)
{
    struct pmclog_initialize initialize = {
        pmclog_make_header(PMCLOG_INITIALIZE, sizeof(initialize), 0),
        PMCLOG_VERSION_10,
        0,
        1000000000,
        (int64_t)seed,
        0,
        ""};

    output_close(&session.wire);
    intern_free(&session.truths);
    session.sent = (struct world){0};
    session.tsc = 0;
    encoder_init(&session.encoder, session.memory, sizeof(session.memory), 115200);
    send(&initialize);
    send_extension(EXTENSION_WRITER, &(struct extension_writer){.version = 1},
                   sizeof(struct extension_writer));
    for (unsigned event = 0; event < 2; event++)
        send_extension(EXTENSION_EVENT, &(struct extension_event){.pmcid = event_pmcid(event)},
                       sizeof(struct extension_event));
    for (uint64_t image = 0; image < IMAGES; image++)
        send_image(image, 100 + image);
    for (uint64_t i = 0; i < samples; i++) {
        if (i % (samples / 4) == samples / 8)
            send_image(random_below(&seed, IMAGES), 1000 + i);
        send_sample(&seed);
    }
    send_extension(EXTENSION_TOTALS, &(struct extension_totals){event_pmcid(0), 0, samples, 0},
                   sizeof(struct extension_totals));
    send(&(struct pmclog_header){16, PMCLOG_CLOSE, PMCLOG_MAGIC, 0, session.tsc});
}

static void keep_text(void *context, const char *text, size_t size)
{
    (void)context;
    output_bytes(&session.text, text, size);
}

static struct world receive(const void *bytes, size_t size)
{
    struct line *line = line_new(&(struct feed_options){.console = keep_text});
    struct world world = {0};

    session.text.used = 0;
    line_add(line, bytes, size);
    for (const struct pmclog_header *record; (record = line_next(line));)
        observe(&world, record);
    line_free(line);
    assert_int_equal(world.unknown_samples, 0);
    if (world.closed)
        assert_int_equal(world.samples + world.lost, session.sent.samples);
    return world;
}

TEST(a_clean_line_loses_only_precision_of_time)
{
    begin(20000, 1);

    struct world world = receive(session.wire.buffer, session.wire.used);

    assert_true(world.closed);
    assert_int_equal(world.samples, 20000);
    assert_in_range(world.worst_time_error, 0, 4 * STEP);
}

TEST(a_byte_flipped_dropped_or_inserted_at_every_offset)
{
    uint64_t seed = 2;

    begin(160, 2);

    size_t size = session.wire.used;
    char *damaged = xmalloc(size + 1);

    for (size_t at = 0; at < 3 * size; at++) {
        size_t offset = at / 3, inserted = at % 3 == 1, dropped = at % 3 == 2;

        memcpy(damaged, session.wire.buffer, offset + 1);
        memcpy(damaged + offset + inserted, session.wire.buffer + offset + dropped,
               size - offset - dropped);
        if (!dropped)
            damaged[offset] = (char)(damaged[offset] ^ 1 << random_below(&seed, 8));
        receive(damaged, size + inserted - dropped);
    }
    free(damaged);
}

TEST(console_text_anywhere_costs_nothing)
{
    struct output mixed = {0};
    uint64_t seed = 3, lines = 0;

    begin(5000, 3);
    for (size_t at = 0; at < session.wire.used; at++) {
        if (!random_below(&seed, 100)) {
            output_text(&mixed, "\x1b[0mBoot\r\n");
            lines++;
        }
        output_char(&mixed, session.wire.buffer[at]);
    }
    assert_int_equal(receive(mixed.buffer, mixed.used).samples, 5000);
    assert_int_equal(session.text.used, lines * strlen("Boot"));
    output_close(&mixed);
}

TEST(one_frame_in_a_hundred_damaged_keeps_95_percent)
{
    uint64_t seed = 4, kept = 0, trials = 20;

    begin(30000, 4);

    char *damaged = xmalloc(session.wire.used);

    for (uint64_t trial = 0; trial < trials; trial++) {
        memcpy(damaged, session.wire.buffer, session.wire.used);
        for (size_t at = 0; at + 20 < session.wire.used; at++) {
            if (damaged[at] == FRAME_OPEN && !random_below(&seed, 100))
                damaged[at + 20] ^= 1;
        }
        kept += receive(damaged, session.wire.used).samples;
    }
    print_message("# kept %.2f%%\n", 100.0 * (double)kept / (double)(trials * 30000));
    assert_true(kept * 100 >= trials * 30000 * 95);
    free(damaged);
}

TEST(a_late_reader_is_in_step_within_two_seconds)
{
    uint64_t seed = 5;

    begin(30000, 5);
    for (int trial = 0; trial < 30; trial++) {
        size_t start = random_below(&seed, session.wire.used - 2 * 11520);

        assert_true(receive(session.wire.buffer + start, 2 * 11520).samples > 0);
        assert_true(receive(session.wire.buffer + start, session.wire.used - start).closed);
    }
}

TEST(a_target_that_reboots_starts_a_new_log)
{
    struct output both = {0};

    begin(2000, 6);
    output_bytes(&both, session.wire.buffer, session.wire.used / 2);

    uint64_t before = receive(both.buffer, both.used).samples;

    output_bytes(&both, session.wire.buffer, session.wire.used);
    session.sent.samples += before;
    assert_int_equal(receive(both.buffer, both.used).samples, before + 2000);
    output_close(&both);
}

RUN_TESTS(CASE(a_clean_line_loses_only_precision_of_time),
          CASE(a_byte_flipped_dropped_or_inserted_at_every_offset),
          CASE(console_text_anywhere_costs_nothing),
          CASE(one_frame_in_a_hundred_damaged_keeps_95_percent),
          CASE(a_late_reader_is_in_step_within_two_seconds),
          CASE(a_target_that_reboots_starts_a_new_log))
