/*
 * Stock pmcstat counts each sample as one, but ours stand for unequal costs once the period has
 * changed. So a finished log gets one callchain record for each equal unit of cost: a heavy sample
 * is followed by marked copies, and a light one may be hidden in an extension record. Our own
 * readers undo both, and weigh the samples that were taken.
 *
 * The unit follows from the whole run, which is why this cannot be done while recording.
 */
#ifndef HOST_PROFILE_EVENING_H
#define HOST_PROFILE_EVENING_H

#include "host/profile/model.h"

/*
 * `path` is a closed log that was written from this profile's records. Replaces it in one step, if
 * its samples are uneven. If that cannot be done, as in a pipe, warns and leaves it as it is.
 */
void even_out_log(const struct profile *profile, const char *path);

#endif
