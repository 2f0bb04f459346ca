/* What each record does to the profile. */
#ifndef HOST_PROFILE_RECORDS_H
#define HOST_PROFILE_RECORDS_H

#include "host/profile/model.h"

/* Starts a file or a feed: nothing is mapped and no counter is declared. Call it first. */
void profile_begin_log(struct profile *profile, const char *name);

/*
 * Adds one whole pmclog record, at any alignment. Its length field must be true; nothing else in
 * it is trusted. Each initialize record but the first starts a new run. Returns false for a sample
 * that was left out.
 */
bool profile_add_record(struct profile *profile, const void *record);

#endif
