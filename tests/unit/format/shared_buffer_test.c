/* How the reader treats a sample whose stack is still being walked. */
#include "format/shared_buffer.h"
#include "tests/support/unit.h"

enum {
    RING = 4096,
    SPARE_FRAMES = 8,
};

static const struct shared_geometry geometry = {2, RING, RING, 512};
static uint64_t memory[4 * RING / 8 + 1024], words[PMCLOG_MAX_RECORD / 8];
static struct shared_header *const buffer = (struct shared_header *)memory;
static struct pmclog_callchain *const taken = (struct pmclog_callchain *)words;
static struct shared_reader reader;

static void *append(struct shared_ring *ring, uint64_t offset, enum pmclog_type type, size_t length)
{
    struct pmclog_header *record = (void *)((uint8_t *)memory + offset + ring->head);

    *record = pmclog_make_header(type, length, ring->head);
    record->spare = buffer->journal.head;
    ring->head += (uint32_t)length;
    return record;
}

static struct pmclog_callchain *add_sample(uint32_t cpu, size_t spare_frames)
{
    struct pmclog_callchain *sample =
        append(&buffer->rings[cpu], shared_ring_offset(&geometry, cpu), PMCLOG_CALLCHAIN,
               sizeof *sample + 8 + 8 * spare_frames);

    sample->cpuflags = cpu << PMCLOG_SAMPLE_CPU_SHIFT;
    sample->frames[0] = 0x1000;
    return sample;
}

static void add_to_journal(void)
{
    append(&buffer->journal, shared_journal_offset(&geometry), PMCLOG_MAP_OUT,
           sizeof(struct pmclog_map_out));
}

static struct pmclog_callchain *begin_with_unfinished_sample(void)
{
    memset(memory, 0, sizeof memory);
    buffer->magic = SHARED_MAGIC;
    buffer->version = SHARED_VERSION;
    buffer->geometry = geometry;
    assert_int_equal(shared_reader_open(&reader, memory, sizeof memory), SHARED_OK);
    buffer->rings[0].unfinished = SHARED_HELD;

    struct pmclog_callchain *sample = add_sample(0, SPARE_FRAMES);

    sample->cpuflags |= PMCLOG_SAMPLE_CUT;
    return sample;
}

static void expect_nothing(void)
{
    assert_int_equal(shared_reader_next(&reader, &taken->header), SHARED_EMPTY);
}

static void expect_sample(uint32_t cpuflags, size_t frames)
{
    assert_int_equal(shared_reader_next(&reader, &taken->header), SHARED_OK);
    assert_int_equal(taken->header.type, PMCLOG_CALLCHAIN);
    assert_int_equal(taken->header.length, sizeof *taken + 8 * frames);
    assert_int_equal(taken->cpuflags, cpuflags);
}

TEST(it_waits_with_the_journal_behind_it_while_other_cpus_go_on)
{
    struct pmclog_callchain *sample = begin_with_unfinished_sample();

    add_sample(1, 0);
    add_to_journal();
    expect_sample(1 << PMCLOG_SAMPLE_CPU_SHIFT, 1);
    expect_nothing();
    sample->frames[1] = sample->frames[2] = 0x2000;
    sample->cpuflags = buffer->rings[0].unfinished = 0;
    expect_sample(0, 3);
}

TEST(it_is_taken_as_cut_once_it_holds_up_another_cpu)
{
    begin_with_unfinished_sample();
    add_to_journal();
    add_sample(1, 0);
    expect_sample(PMCLOG_SAMPLE_CUT, 1);
}

TEST(it_is_taken_as_cut_before_its_ring_fills)
{
    begin_with_unfinished_sample();
    while (buffer->rings[0].head <= RING / 2) {
        expect_nothing();
        add_sample(0, 0);
    }
    expect_sample(PMCLOG_SAMPLE_CUT, 1);
}

TEST(it_is_taken_as_cut_when_the_target_has_died)
{
    begin_with_unfinished_sample();
    reader.writer_gone = true;
    expect_sample(PMCLOG_SAMPLE_CUT, 1);
    expect_nothing();
}

RUN_TESTS(CASE(it_waits_with_the_journal_behind_it_while_other_cpus_go_on),
          CASE(it_is_taken_as_cut_once_it_holds_up_another_cpu),
          CASE(it_is_taken_as_cut_before_its_ring_fills),
          CASE(it_is_taken_as_cut_when_the_target_has_died))
