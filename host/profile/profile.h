/* The one profile that every report is made from. Records go in one at a time, from any source. */
#ifndef HOST_PROFILE_PROFILE_H
#define HOST_PROFILE_PROFILE_H

#include "host/profile/frames.h"
#include "host/profile/model.h"
#include "host/profile/records.h"

/* What `options` points to must outlive the profile. Its filter has passed filter_check(). */
struct profile *profile_new(const struct profile_options *options);
void profile_free(struct profile *profile);

/* Calls `hook` for each later sample that passes the filter. Several may be added. */
void profile_on_sample(struct profile *profile, profile_sample_hook *hook, void *context);

/* The same, whatever the filter says. */
void profile_on_every_sample(struct profile *profile, profile_sample_hook *hook, void *context);

/*
 * Adds the runs of a stored file. From a damaged one it adds all that can be read, and succeeds:
 * profile_input_status() tells.
 */
bool profile_read_log(struct profile *profile, const char *path, struct error *error);

/* EX_DATAERR if bytes or records of the logs had to be left out, and otherwise 0. */
int profile_input_status(const struct profile *profile);

/* What the current log has said of a process so far. */
struct profile_thread profile_process(const struct profile *profile, int32_t pid);

/* Whether the filter's list of CPUs, taken alone, lets this one pass. */
bool profile_keeps_cpu(const struct profile *profile, uint32_t cpu);

#endif
