/* What the agent's own records do to the profile. */
#ifndef HOST_PROFILE_EXTENSIONS_H
#define HOST_PROFILE_EXTENSIONS_H

#include "host/profile/state.h"

/* False if the record is malformed. */
bool add_extension(struct profile *profile, const struct extension_header *record);

/* Of the current run. */
void set_ending(struct profile *profile, const struct extension_exit *exit);

#endif
