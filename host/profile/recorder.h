/*
 * Writes the records that go into a profile to a log that stands alone. Before the first sample
 * that needs them, it adds the names of the functions touched, and a map-in record through which
 * stock pmcstat finds the ELF file. Call even_out_log() once the file is closed.
 */
#ifndef HOST_PROFILE_RECORDER_H
#define HOST_PROFILE_RECORDER_H

#include "format/pmclog.h"
#include "host/profile/profile.h"

struct output;
struct recorder;

/* The caller flushes and closes `out`. */
struct recorder *recorder_new(struct output *out, struct profile *profile);

/* Call it after profile_add_record() has had the record. */
void recorder_add(struct recorder *recorder, const struct pmclog_header *record);

void recorder_free(struct recorder *recorder);

#endif
