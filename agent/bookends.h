/* The records that open and close a log, one at a time, so that a full journal can interrupt. */
#ifndef AGENT_BOOKENDS_H
#define AGENT_BOOKENDS_H

#include "format/extension.h"

/* Each writes the next record and moves `*step` on from 0. False when there are no more. */
bool write_preamble(uint32_t *step, bool repeated, struct pmclog_header *record);
bool write_epilogue(uint32_t *step, uint64_t refused_records, struct pmclog_header *record);

void write_message(enum message_severity severity, const char *text, struct pmclog_header *record);

#endif
