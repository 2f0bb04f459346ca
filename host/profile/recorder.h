/*
 * Writes the records that go into a profile to a log that stands alone. Before the first sample
 * that needs them, it adds the names of the functions touched, and a map-in record through which
 * stock pmcstat finds the ELF file.
 */
#ifndef HOST_PROFILE_RECORDER_H
#define HOST_PROFILE_RECORDER_H

#include "format/pmclog.h"
#include "host/profile/profile.h"

struct recorder;

/* `path` may be "-". An existing file becomes PATH.old, once there is something to write. */
struct recorder *recorder_open(const char *path, struct profile *profile);

/* The same for a descriptor, which it takes over. */
struct recorder *recorder_adopt(int descriptor, const char *name, struct profile *profile);

/* Call it after profile_add_record() has had the record. */
void recorder_add(struct recorder *recorder, const struct pmclog_header *record);

/* So that a recorder which is killed leaves all but its last moment. */
void recorder_flush(struct recorder *recorder);

void recorder_close(struct recorder *recorder);

#endif
