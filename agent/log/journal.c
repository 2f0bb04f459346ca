#include "agent/log/journal.h"

#include "format/scan.h"

enum {
    LONGEST_MESSAGE = 255,
    RECORD_WORDS = (sizeof(struct extension_header) + JOURNAL_MAX_PAYLOAD) / 8,
};

void journal_init(struct journal *journal, const struct buffer *buffer)
{
    journal->ring = &buffer->header->journal;
    journal->data = (uint8_t *)buffer->header + shared_journal_offset(&buffer->geometry);
    journal->size = buffer->geometry.journal_size;
}

/* Where the next record goes, or NULL if the longest would not fit. */
static struct pmclog_header *reserve(const struct journal *journal)
{
    const uint32_t head = journal->ring->head;

    if (head - __atomic_load_n(&journal->ring->tail, __ATOMIC_ACQUIRE) >
        journal->size - extension_length(JOURNAL_MAX_PAYLOAD))
        return NULL;
    return (struct pmclog_header *)(journal->data + (head & (journal->size - 1)));
}

/* An image goes out as two records: a map-in for stock readers, and then our own. */
static bool next_from_catalog(struct journal *journal, struct pmclog_header *record)
{
    struct catalog *catalog = &journal->catalog;
    const struct pmclog_header *front = (const void *)(catalog->bytes + catalog->sent);

    if (catalog->sent == catalog->used)
        return false;

    const struct image_record *image = image_of_record(front);

    journal->map_in_sent = image && !journal->map_in_sent;
    if (journal->map_in_sent) {
        image_record_map_in(image, front->tsc, record);
    } else {
        __builtin_memcpy(record, front, front->length);
        catalog->sent += front->length;
    }
    return true;
}

static bool next_record(struct journal *journal, struct pmclog_header *record)
{
    while (journal->part != JOURNAL_CLOSED) {
        const bool in_body = journal->part == JOURNAL_BODY;

        if (in_body ? next_from_catalog(journal, record)
                    : journal->write_bookend(journal->context, journal, record))
            return true;
        if (in_body && !journal->closing)
            break;
        journal->part = journal->part == JOURNAL_EPILOGUE ? JOURNAL_CLOSED : journal->part + 1;
        journal->step = 0;
    }
    return false;
}

void journal_pump(struct journal *journal)
{
    struct shared_ring *ring = journal->ring;
    struct pmclog_header *record;

    while ((record = reserve(journal)) && next_record(journal, record))
        __atomic_store_n(&ring->head, ring->head + record->length, __ATOMIC_RELEASE);
    journal->backlog = !record && journal->part != JOURNAL_CLOSED;
}

void journal_open(struct journal *journal, bool repeated)
{
    journal->backlog = true;
    journal->catalog.sent = journal->catalog.used;
    catalog_compact(&journal->catalog);
    journal->catalog.sent = journal->step = 0;
    journal->part = JOURNAL_PREAMBLE;
    journal->repeated = repeated;
    journal->closing = journal->map_in_sent = false;
    journal_pump(journal);
}

void journal_close(struct journal *journal)
{
    journal->closing = true;
    journal_pump(journal);
}

void journal_add_record(struct journal *journal, const struct pmclog_header *record)
{
    const bool in_log = journal->part == JOURNAL_PREAMBLE || journal->part == JOURNAL_BODY;

    journal->refused += !(in_log ? catalog_queue : catalog_update)(&journal->catalog, record);
    journal_pump(journal);
}

void journal_add(struct journal *journal, enum extension_kind kind, const void *payload,
                 size_t size, uint64_t now)
{
    uint64_t record[RECORD_WORDS];

    extension_write(record, kind, payload, size, now);
    journal_add_record(journal, (const struct pmclog_header *)record);
}

void write_message(struct pmclog_header *record, enum message_severity severity, const char *text,
                   uint64_t now)
{
    const struct span span = span_of(text);
    const size_t size = (span.length < LONGEST_MESSAGE ? span.length : LONGEST_MESSAGE) + 1;
    struct extension_message *message =
        extension_begin(record, EXTENSION_MESSAGE, sizeof *message + size, now);

    message->severity = severity;
    span_copy(message->text, size, span);
}

void journal_add_message(struct journal *journal, enum message_severity severity, const char *text,
                         uint64_t now)
{
    uint64_t record[RECORD_WORDS];

    write_message((struct pmclog_header *)record, severity, text, now);
    journal_add_record(journal, (const struct pmclog_header *)record);
}
