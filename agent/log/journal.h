/*
 * Every record that is not a sample. A log is a preamble, a body and an epilogue.
 *
 * A record is first queued in the catalog, and moves to the journal's ring as the reader makes
 * room. Until it has, the journal has a backlog, and samples are dropped, since they might need an
 * image or a thread that the reader has not been told of. The catalog also keeps the records that
 * still stand, so that each new log starts with them.
 *
 * All but journal_has_backlog() need the agent's lock.
 */
#ifndef AGENT_LOG_JOURNAL_H
#define AGENT_LOG_JOURNAL_H

#include <stdatomic.h>

#include "agent/log/buffer.h"
#include "format/catalog.h"

enum {
    JOURNAL_MAX_PAYLOAD = 264
};

enum journal_part {
    JOURNAL_CLOSED,
    JOURNAL_PREAMBLE,
    JOURNAL_BODY,
    JOURNAL_EPILOGUE,
};

struct journal;

/*
 * Writes the next record of the journal's preamble or epilogue, and moves its `step` on from 0.
 * Returns false when there are no more. They come one at a time, so that a full ring can interrupt.
 */
typedef bool bookend_writer(void *context, struct journal *journal, struct pmclog_header *record);

struct journal {
    struct shared_ring *ring;
    uint8_t *data;
    uint32_t size;
    struct catalog catalog;
    bookend_writer *write_bookend;
    void *context;

    enum journal_part part;
    uint32_t step;
    bool repeated;    /* this log continues an earlier one, for a reader who came late */
    bool closing;     /* the epilogue follows the records that are queued */
    bool map_in_sent; /* for the image record at the catalog's front */
    uint64_t refused; /* records that the catalog had no room for */
    atomic_bool backlog;
};

/* `journal` is all zeros but for `catalog`, `write_bookend` and `context`. */
void journal_init(struct journal *journal, const struct buffer *buffer);

/* Starts a log. What the reader has not made room for of the last one is given up. */
void journal_open(struct journal *journal, bool repeated);
void journal_close(struct journal *journal);

/* Between logs, only records that stand are kept. */
void journal_add_record(struct journal *journal, const struct pmclog_header *record);
void journal_add(struct journal *journal, enum extension_kind kind, const void *payload,
                 size_t size, uint64_t now);
void journal_add_message(struct journal *journal, enum message_severity severity, const char *text,
                         uint64_t now);

/* Moves waiting records to the ring, as far as they fit. */
void journal_pump(struct journal *journal);

static inline bool journal_has_backlog(const struct journal *journal)
{
    return journal->backlog;
}

/* Makes a message record, of JOURNAL_MAX_PAYLOAD at most. */
void write_message(struct pmclog_header *record, enum message_severity severity, const char *text,
                   uint64_t now);

#endif
