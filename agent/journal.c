#include "agent/journal.h"

#include "agent/agent.h"
#include "agent/bookends.h"

enum part {
    PART_NONE,
    PART_PREAMBLE,
    PART_BODY,
    PART_EPILOGUE,
};

static struct {
    struct catalog catalog;
    enum part part;
    uint32_t step; /* in the preamble or the epilogue */
    bool repeated, closing;
    bool map_in_sent; /* for the image record at the catalog's front */
    uint64_t refused; /* records that the catalog had no room for */
} journal;

void journal_init(void *catalog, uint32_t size)
{
    __builtin_memset(&journal, 0, sizeof journal);
    journal.catalog = (struct catalog){.bytes = catalog, .capacity = size};
}

/* Where the next record goes, or NULL if the longest would not fit. */
static struct pmclog_header *reserve(void)
{
    const struct shared_geometry *geometry = &agent.geometry;
    const struct shared_ring *ring = &agent.buffer->journal;

    if (ring->head - __atomic_load_n(&ring->tail, __ATOMIC_ACQUIRE) >
        geometry->journal_size - extension_length(JOURNAL_MAX_PAYLOAD))
        return NULL;
    return (struct pmclog_header *)((uint8_t *)agent.buffer + shared_journal_offset(geometry) +
                                    (ring->head & (geometry->journal_size - 1)));
}

static bool next_from_catalog(struct pmclog_header *record)
{
    struct catalog *catalog = &journal.catalog;
    const struct pmclog_header *front = (const void *)(catalog->bytes + catalog->sent);

    if (catalog->sent == catalog->used)
        return false;

    const struct image_record *image = image_of_record(front);

    journal.map_in_sent = image && !journal.map_in_sent;
    if (journal.map_in_sent) {
        image_record_map_in(image, front->tsc, record);
    } else {
        __builtin_memcpy(record, front, front->length);
        catalog->sent += front->length;
    }
    return true;
}

static bool next_record(struct pmclog_header *record)
{
    if (journal.part == PART_PREAMBLE && !write_preamble(&journal.step, journal.repeated, record))
        journal.part = PART_BODY;
    else if (journal.part == PART_PREAMBLE)
        return true;
    if (journal.part == PART_BODY && next_from_catalog(record))
        return true;
    if (journal.part == PART_BODY && journal.closing) {
        journal.part = PART_EPILOGUE;
        journal.step = 0;
    }
    if (journal.part != PART_EPILOGUE)
        return false;
    if (write_epilogue(&journal.step, journal.refused, record))
        return true;
    journal.part = PART_NONE;
    return false;
}

void journal_pump(void)
{
    struct shared_ring *ring = &agent.buffer->journal;
    struct pmclog_header *record;

    while ((record = reserve()) && next_record(record))
        __atomic_store_n(&ring->head, ring->head + record->length, __ATOMIC_RELEASE);
    agent.backlog = !record && journal.part != PART_NONE;
}

void journal_open(bool repeated)
{
    journal.catalog.sent = journal.catalog.used;
    catalog_compact(&journal.catalog);
    journal.catalog.sent = journal.step = 0;
    journal.part = PART_PREAMBLE;
    journal.repeated = repeated;
    journal.closing = journal.map_in_sent = false;
    agent.backlog = true;
    journal_pump();
}

void journal_close(void)
{
    journal.closing = true;
    journal_pump();
}

void journal_add_record(const struct pmclog_header *record)
{
    const bool in_log = journal.part == PART_PREAMBLE || journal.part == PART_BODY;

    journal.refused += !(in_log ? catalog_queue : catalog_update)(&journal.catalog, record);
    journal_pump();
}

void journal_add(enum extension_kind kind, const void *payload, size_t size)
{
    uint64_t record[(sizeof(struct extension_header) + JOURNAL_MAX_PAYLOAD) / 8];

    extension_write(record, kind, payload, size, hw_rdtsc());
    journal_add_record((const struct pmclog_header *)record);
}

void journal_add_message(enum message_severity severity, const char *text)
{
    uint64_t record[(sizeof(struct extension_header) + JOURNAL_MAX_PAYLOAD) / 8];

    write_message(severity, text, (struct pmclog_header *)record);
    journal_add_record((const struct pmclog_header *)record);
}
