#include "format/shared_buffer.h"

#define LOAD(field)         __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define STORE(field, value) __atomic_store_n(&(field), (value), __ATOMIC_RELEASE)

uint64_t shared_journal_offset(const struct shared_geometry *geometry)
{
    return sizeof(struct shared_header) + geometry->cpu_count * sizeof(struct shared_ring);
}

uint64_t shared_ring_offset(const struct shared_geometry *geometry, uint32_t cpu)
{
    return shared_journal_offset(geometry) + geometry->journal_size + geometry->slack +
           cpu * ((uint64_t)geometry->ring_size + geometry->slack);
}

uint64_t shared_buffer_size(const struct shared_geometry *geometry)
{
    return shared_ring_offset(geometry, geometry->cpu_count);
}

static bool is_ring_size(uint32_t size)
{
    return size >= SHARED_MIN_RING && size <= SHARED_MAX_RING && !(size & (size - 1));
}

enum shared_status shared_reader_open(struct shared_reader *reader, void *buffer, uint64_t size)
{
    struct shared_header *header = buffer;

    if (size < sizeof *header || LOAD(header->magic) != SHARED_MAGIC)
        return SHARED_EMPTY;
    if (header->version != SHARED_VERSION)
        return SHARED_OTHER_VERSION;
    *reader =
        (struct shared_reader){.buffer = header,
                               .geometry = *(volatile struct shared_geometry *)&header->geometry,
                               .boot = LOAD(header->boot),
                               .joining = LOAD(header->mid_log)};

    const struct shared_geometry *geometry = &reader->geometry;

    if (!geometry->cpu_count || geometry->cpu_count > MAX_CPUS ||
        !is_ring_size(geometry->ring_size) || !is_ring_size(geometry->journal_size) ||
        geometry->slack % 8 || geometry->slack < sizeof(struct pmclog_initialize) ||
        geometry->slack > PMCLOG_MAX_RECORD || shared_buffer_size(geometry) > size)
        return SHARED_DAMAGED;
    if (reader->joining)
        STORE(header->repeat_request, header->repeat_request + 1);
    return SHARED_OK;
}

/* A ring's first unread record. */
struct front {
    struct shared_ring *ring;
    const uint8_t *bytes;
    struct pmclog_header header;
    uint32_t tail;
};

static enum shared_status peek(const struct shared_reader *reader, struct shared_ring *ring,
                               uint64_t offset, uint32_t size, struct front *front)
{
    const uint32_t head = LOAD(ring->head), tail = LOAD(ring->tail);

    if (head == tail)
        return SHARED_EMPTY;
    front->ring = ring;
    front->tail = tail;
    front->bytes = (const uint8_t *)reader->buffer + offset + (tail & (size - 1));
    front->header = *(const volatile struct pmclog_header *)front->bytes;
    if (head - tail <= size && pmclog_header_is_sound(&front->header) &&
        front->header.length <= head - tail && front->header.length <= reader->geometry.slack)
        return SHARED_OK;
    STORE(ring->tail, head);
    return SHARED_DAMAGED;
}

bool shared_ring_is_half_full(const struct shared_ring *ring, uint32_t size)
{
    return LOAD(ring->head) - LOAD(ring->tail) > size / 2;
}

static enum shared_status choose(const struct shared_reader *reader, struct front *chosen)
{
    const struct shared_geometry *geometry = &reader->geometry;
    struct shared_header *buffer = reader->buffer;
    struct front entry, sample, unfinished = {0};
    bool found = false, waiting = false;

    /* The journal comes first, so that every sample older than its front is seen below. */
    const enum shared_status journal = peek(
        reader, &buffer->journal, shared_journal_offset(geometry), geometry->journal_size, &entry);
    const uint32_t position = LOAD(buffer->journal.tail);
    bool urgent =
        reader->writer_gone || shared_ring_is_half_full(&buffer->journal, geometry->journal_size);

    if (journal == SHARED_DAMAGED)
        return journal;
    for (uint32_t cpu = 0; cpu < geometry->cpu_count; cpu++) {
        struct shared_ring *ring = &buffer->rings[cpu];
        const enum shared_status status =
            peek(reader, ring, shared_ring_offset(geometry, cpu), geometry->ring_size, &sample);

        if (status == SHARED_DAMAGED)
            return status;
        if (status == SHARED_EMPTY)
            continue;

        const bool held = sample.header.spare == SHARED_HELD;
        const bool due = (reader->writer_gone && journal == SHARED_EMPTY) ||
                         (!held && (int32_t)(sample.header.spare - position) <= 0);

        waiting |= held && !reader->writer_gone;
        if (!due) {
            urgent |= !held;
        } else if (LOAD(ring->unfinished) == sample.tail + SHARED_HELD) {
            urgent |= shared_ring_is_half_full(ring, geometry->ring_size);
            unfinished = sample;
        } else if (!found || sample.header.tsc < chosen->header.tsc) {
            *chosen = sample;
            found = true;
        }
    }
    if (found)
        return SHARED_OK;

    /* A CPU that gets no more NMIs never ends its walk, so wait only while no other must. */
    if (unfinished.ring ? !urgent : waiting || journal == SHARED_EMPTY)
        return SHARED_EMPTY;
    *chosen = unfinished.ring ? unfinished : entry;
    return SHARED_OK;
}

/* Copies a record without its spare room. False if nothing else is in it. */
static bool copy_record(const struct front *front, struct pmclog_header *record)
{
    struct pmclog_callchain *sample = (struct pmclog_callchain *)record;
    const bool is_sample = front->header.type == PMCLOG_CALLCHAIN;

    /* A walk that ends meanwhile clears the cut mark after its last frame, so read that first. */
    const uint32_t flags =
        is_sample ? ((const volatile struct pmclog_callchain *)front->bytes)->cpuflags : 0;

    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    __builtin_memcpy(record, front->bytes, front->header.length);
    *record = front->header;
    record->spare = 0;
    if (is_sample) {
        sample->cpuflags = flags;
        for (size_t count = pmclog_frame_count(sample); count > 1 && !sample->frames[count - 1];
             count--)
            record->length -= 8;
        return true;
    }

    const struct extension_header *extension = extension_of(record);

    if (extension)
        record->length = (uint16_t)extension_length(extension->payload_length);
    return !extension || extension->payload_length;
}

enum shared_status shared_reader_next(struct shared_reader *reader, struct pmclog_header *record)
{
    struct shared_header *buffer = reader->buffer;
    struct front front = {0};

    for (unsigned skipped = 0; skipped < 4096; skipped++) {
        if (LOAD(buffer->boot) != reader->boot || LOAD(buffer->magic) != SHARED_MAGIC)
            return SHARED_REBOOTED;

        const enum shared_status status = choose(reader, &front);

        if (status != SHARED_OK)
            return status;

        const bool has_content = copy_record(&front, record);

        STORE(front.ring->tail, front.tail + front.header.length);
        if (record->type == PMCLOG_INITIALIZE || record->type == PMCLOG_CLOSE)
            STORE(buffer->mid_log, record->type == PMCLOG_INITIALIZE);
        reader->joining &= record->type != PMCLOG_INITIALIZE;
        if (has_content && !reader->joining)
            return SHARED_OK;
    }
    return SHARED_EMPTY;
}

void shared_make_drop(void *record, uint32_t event, uint32_t cpu, uint64_t count, uint64_t tsc)
{
    *(struct pmclog_drop *)record = (struct pmclog_drop){
        pmclog_make_header(PMCLOG_DROP, sizeof(struct pmclog_drop), tsc), event_pmcid(event), cpu,
        PMCLOG_LOSS_RING_FULL, count > UINT32_MAX ? UINT32_MAX : (uint32_t)count};
}

void shared_make_totals(void *record, uint32_t event, uint32_t cpu,
                        const struct shared_tally *tally, uint64_t tsc)
{
    const struct extension_totals totals = {event_pmcid(event), cpu, tally->taken, tally->dropped};

    extension_write(record, EXTENSION_TOTALS, &totals, sizeof totals, tsc);
}

bool shared_reader_salvage(struct shared_reader *reader, struct pmclog_header *record)
{
    while (reader->tally_cursor < reader->geometry.cpu_count * MAX_EVENTS * 2) {
        const uint32_t step = reader->tally_cursor++;
        const uint32_t cpu = step / 2 / MAX_EVENTS, event = step / 2 % MAX_EVENTS;
        const struct shared_tally tally = reader->buffer->rings[cpu].tallies[event];

        if (step % 2 == 0 && tally.dropped > tally.reported) {
            shared_make_drop(record, event, cpu, tally.dropped - tally.reported, 0);
            return true;
        }
        if (step % 2 && tally.taken) {
            shared_make_totals(record, event, cpu, &tally, 0);
            return true;
        }
    }
    return false;
}
