/* From addresses to locations and functions. Each is looked up once. */
#ifndef HOST_PROFILE_LOCATIONS_H
#define HOST_PROFILE_LOCATIONS_H

#include "host/profile/state.h"

/* `caller` is the return address in the next frame, or 0. */
uint32_t locate(struct profile *profile, const struct space *space, uint64_t address,
                uint64_t caller);

#endif
