/*
 * Makes a log stand alone while it is recorded. Before the first sample that needs them, it adds
 * the names of the functions touched, and a map-in record through which stock pmcstat finds the
 * ELF file. Logs from other writers pass through unchanged.
 */
#ifndef HOST_SYMBOLS_ANNOTATOR_H
#define HOST_SYMBOLS_ANNOTATOR_H

#include "host/symbols/symbols.h"

struct annotator;

typedef void annotator_output(void *context, const void *record, size_t size);

/* `symbols` must outlive the annotator, and may be shared with a profile. */
struct annotator *annotator_create(struct symbols *symbols, annotator_output *output,
                                   void *context);

/* Takes one whole pmclog record. Outputs any additions, then the record. Nothing is held back. */
void annotator_feed(struct annotator *annotator, const void *record, size_t size);

void annotator_destroy(struct annotator *annotator);

#endif
