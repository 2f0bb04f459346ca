/*
 * Every record that is not a sample. They wait in the catalog while the journal is full, and
 * samples are dropped in their stead. Callers hold the agent's lock.
 */
#ifndef AGENT_JOURNAL_H
#define AGENT_JOURNAL_H

#include "format/catalog.h"

enum {
    JOURNAL_MAX_PAYLOAD = 264
};

void journal_init(void *catalog, uint32_t size);

/* Starts a log, with the session's description and all that stands. */
void journal_open(bool repeated);

/* Ends it, with the counts, the tallies and the close record. */
void journal_close(void);

/* Between logs, only records that stand are kept. */
void journal_add_record(const struct pmclog_header *record);
void journal_add(enum extension_kind kind, const void *payload, size_t size);
void journal_add_message(enum message_severity severity, const char *text);

/* Moves waiting records to the journal, as far as they fit. */
void journal_pump(void);

#endif
