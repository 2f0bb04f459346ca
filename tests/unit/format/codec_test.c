/* The serial codec, end to end, on a made-up session that is damaged in seeded ways. */
#include "format/wire/encoder.h"
#include "host/feed/line.h"
#include "host/util/intern.h"
#include "tests/support/unit.h"

enum {
    IMAGE_BYTES = 0x10000,
    IMAGES = 6,
    STEP = 350000,
    SAMPLES_A_SECOND = 1000000000 / STEP,
};

/* The truth about a sample includes which image was mapped at each of its addresses. */
struct world {
    uint64_t identities[IMAGES];
    uint64_t samples, lost, unknown_samples, worst_time_error, map_outs;
    bool closed;
};

/* A line with a host at its end that answers. All zeros is a clean line with no way back. */
struct conditions {
    bool sender_listens;
    uint64_t host_from, host_until; /* in samples sent; it never leaves if the latter is 0 */
    uint64_t damage, damage_back;   /* of a thousand frames */
    uint64_t seed;
};

static struct {
    struct conditions conditions;
    struct line *host;
    struct output way_back; /* receipts, which take as long as the next frame */
    uint64_t receipts;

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

    if (image && image->base - base_of(0) < IMAGES * IMAGE_BYTES)
        world->identities[(image->base - base_of(0)) / IMAGE_BYTES] = image->identity;
    world->lost += record->type == PMCLOG_DROP ? ((const struct pmclog_drop *)record)->count : 0;
    world->map_outs += record->type == PMCLOG_MAP_OUT;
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

static void damage(uint8_t *bytes, size_t size, uint64_t in_a_thousand)
{
    uint64_t *seed = &session.conditions.seed;

    if (random_below(seed, 1000) < in_a_thousand)
        bytes[random_below(seed, size)] ^= (uint8_t)(1 << random_below(seed, 8));
}

static void deliver_receipts(void)
{
    uint8_t bytes[FRAME_CONTROL_BYTES];
    struct frame_receiver receiver = {.bytes = bytes, .capacity = sizeof(bytes)};
    struct frame_reader reader;

    for (size_t i = 0; i < session.way_back.used; i++) {
        if (frame_receive(&receiver, (uint8_t)session.way_back.buffer[i], &reader) == FRAME_WHOLE) {
            assert_int_equal(frame_get(&reader, FRAME_KIND_BITS), FRAME_RECEIPT);
            encoder_hear(&session.encoder, &reader);
        }
    }
    session.way_back.used = 0;
}

static void transmit(struct encoded frame)
{
    const struct conditions *conditions = &session.conditions;
    uint8_t bytes[FRAME_MAX_BYTES], receipt[RECEIPT_BYTES];

    assert_in_range(frame.length, 1, FRAME_MAX_BYTES);
    deliver_receipts();
    if (session.sent.samples < conditions->host_from)
        return;
    damage(memcpy(bytes, frame.bytes, frame.length), frame.length, conditions->damage);
    output_bytes(&session.wire, bytes, frame.length);
    if (conditions->host_until && session.sent.samples >= conditions->host_until)
        return;
    line_add(session.host, bytes, frame.length);
    while (line_next(session.host))
        continue;
    if (decoder_take_receipt(&session.host->decoder, receipt)) {
        damage(receipt, sizeof(receipt), conditions->damage_back);
        output_bytes(&session.way_back, receipt, sizeof(receipt));
        session.receipts++;
    }
}

static void send(const void *record)
{
    struct encoded result;

    observe(&session.sent, record);
    do {
        result = encoder_add(&session.encoder, record);
        for (uint32_t copy = 0; copy < result.copies; copy++)
            transmit(result);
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

static void keep_text(void *context, const char *text, size_t size)
{
    (void)context;
    output_bytes(&session.text, text, size);
}

static void open_session(uint64_t seed, struct conditions conditions)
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
    session.encoder.listens = conditions.sender_listens;
    session.conditions = conditions;
    session.receipts = session.way_back.used = 0;
    if (session.host)
        line_free(session.host);
    session.host = line_new(&(struct feed_options){.console = keep_text});
    send(&initialize);
    send_extension(EXTENSION_WRITER, &(struct extension_writer){.version = 1},
                   sizeof(struct extension_writer));
    for (unsigned event = 0; event < 2; event++)
        send_extension(EXTENSION_EVENT, &(struct extension_event){.pmcid = event_pmcid(event)},
                       sizeof(struct extension_event));
    for (uint64_t image = 0; image < IMAGES; image++)
        send_image(image, 100 + image);
}

static void close_session(void)
{
    send_extension(EXTENSION_TOTALS,
                   &(struct extension_totals){event_pmcid(0), 0, session.sent.samples, 0},
                   sizeof(struct extension_totals));
    send(&(struct pmclog_header){16, PMCLOG_CLOSE, PMCLOG_MAGIC, 0, session.tsc});
}

/* Four times in all, an image is replaced. */
static void run_session(uint64_t samples, uint64_t seed, struct conditions conditions)
{
    open_session(seed, conditions);
    for (uint64_t i = 0; i < samples; i++) {
        if (i % (samples / 4) == samples / 8)
            send_image(random_below(&seed, IMAGES), 1000 + i);
        send_sample(&seed);
    }
    close_session();
}

static void begin(uint64_t samples, uint64_t seed)
{
    run_session(samples, seed, (struct conditions){0});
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

static struct world receive_all(void)
{
    return receive(session.wire.buffer, session.wire.used);
}

/* Samples of 16 stacks, which never fill the table. */
static void send_steady_samples(uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        send_sample(&(uint64_t){i % 16});
}

TEST(receipts_keep_the_table_and_none_go_to_a_sender_that_does_not_listen)
{
    for (int listens = 0; listens < 2; listens++) {
        open_session(7, (struct conditions){.sender_listens = listens});
        send_steady_samples(14 * SAMPLES_A_SECOND);
        close_session();
        assert_int_equal(receive_all().samples, 14 * SAMPLES_A_SECOND);
        assert_int_equal(session.receipts > 0, listens);
        assert_in_range(session.encoder.header.epoch, listens ? 1 : 10, listens ? 1 : 11);
    }
}

TEST(damage_in_both_directions_never_gives_a_wrong_stack)
{
    for (uint64_t seed = 0; seed < 24; seed++) {
        run_session(4000, seed,
                    (struct conditions){.sender_listens = true,
                                        .damage = 10u << seed % 6,
                                        .damage_back = seed / 6 * 333,
                                        .seed = seed});
        assert_true(receive_all().samples > 0);
    }
}

TEST(with_receipts_one_frame_in_a_hundred_damaged_keeps_95_percent)
{
    uint64_t kept = 0, trials = 4;

    for (uint64_t seed = 0; seed < trials; seed++) {
        run_session(30000, seed,
                    (struct conditions){
                        .sender_listens = true, .damage = 10, .damage_back = 10, .seed = seed});
        kept += receive_all().samples;
    }
    print_message("# kept %.2f%%\n", 100.0 * (double)kept / (double)(trials * 30000));
    assert_true(kept * 100 >= trials * 30000 * 95);
}

TEST(a_late_host_that_answers_is_in_step_within_half_a_second)
{
    for (uint64_t from = 1000; from < 6000; from += 700) {
        open_session(8, (struct conditions){.sender_listens = true, .host_from = from});
        send_steady_samples(from + 2 * SAMPLES_A_SECOND);
        close_session();
        assert_true(receive_all().samples >= 2 * SAMPLES_A_SECOND - SAMPLES_A_SECOND / 2);
    }
}

TEST(when_the_host_falls_silent_the_table_restarts_again)
{
    open_session(9, (struct conditions){.sender_listens = true, .host_until = 10000});
    send_steady_samples(10000);
    assert_int_equal(session.encoder.header.epoch, 1);

    const size_t start = session.wire.used;

    send_steady_samples(3 * SAMPLES_A_SECOND);
    close_session();
    assert_true(receive(session.wire.buffer + start, session.wire.used - start).samples >=
                3 * SAMPLES_A_SECOND / 2);
}

TEST(a_late_host_gets_every_thread_though_the_epoch_goes_on)
{
    uint64_t threads = 0;
    const struct pmclog_header *record;

    open_session(10, (struct conditions){.sender_listens = true, .host_from = 1000});
    for (uint32_t tid = 1; tid <= 200; tid++) {
        struct {
            struct pmclog_header header;
            uint32_t tid, rest[9];
        } thread = {pmclog_make_header(PMCLOG_THREAD_CREATE, sizeof(thread), 0), tid, {0}};

        send(&thread);
    }
    send_steady_samples(14 * SAMPLES_A_SECOND);
    assert_in_range(session.encoder.header.epoch, 2, 3);
    for (uint32_t at = 0; (record = catalog_next(&session.host->decoder.catalog, &at));)
        threads += record->type == PMCLOG_THREAD_CREATE;
    assert_int_equal(threads, 200);
}

TEST(samples_in_more_images_than_an_epoch_holds_unmap_none)
{
    struct pmclog_callchain *sample = (void *)session.record;

    open_session(11, (struct conditions){.sender_listens = true});
    for (uint64_t image = IMAGES; image < 3 * ENCODER_IMAGES; image++) {
        send_image(image, 100 + image);
        *sample = (struct pmclog_callchain){
            .header = pmclog_make_header(PMCLOG_CALLCHAIN, sizeof(*sample) + 8, session.tsc),
            .pmcid = event_pmcid(0)};
        sample->frames[0] = base_of(image) + 16;
        send(sample);
    }
    close_session();
    assert_int_equal(receive_all().samples, 3 * ENCODER_IMAGES - IMAGES);
    assert_int_equal(receive_all().map_outs, 0);
}

TEST(the_longest_sample_fits_a_frame_that_is_nearly_full)
{
    struct pmclog_callchain *sample = (void *)session.record;
    uint64_t seed = 12;

    open_session(12, (struct conditions){.sender_listens = true});
    for (uint64_t before = 3000; before < 3600; before += 50) {
        send_steady_samples(before);
        sample->header.length = sizeof(*sample) + 8 * PMCLOG_MAX_FRAMES;
        for (size_t i = 0; i < PMCLOG_MAX_FRAMES; i++)
            sample->frames[i] = random_below(&seed, 0);
        send(sample);
    }
    close_session();
    assert_int_equal(receive_all().samples, session.sent.samples);
}

RUN_TESTS(CASE(the_longest_sample_fits_a_frame_that_is_nearly_full),
          CASE(a_clean_line_loses_only_precision_of_time),
          CASE(a_byte_flipped_dropped_or_inserted_at_every_offset),
          CASE(console_text_anywhere_costs_nothing),
          CASE(one_frame_in_a_hundred_damaged_keeps_95_percent),
          CASE(a_late_reader_is_in_step_within_two_seconds),
          CASE(a_target_that_reboots_starts_a_new_log),
          CASE(receipts_keep_the_table_and_none_go_to_a_sender_that_does_not_listen),
          CASE(damage_in_both_directions_never_gives_a_wrong_stack),
          CASE(with_receipts_one_frame_in_a_hundred_damaged_keeps_95_percent),
          CASE(a_late_host_that_answers_is_in_step_within_half_a_second),
          CASE(when_the_host_falls_silent_the_table_restarts_again),
          CASE(a_late_host_gets_every_thread_though_the_epoch_goes_on),
          CASE(samples_in_more_images_than_an_epoch_holds_unmap_none))
