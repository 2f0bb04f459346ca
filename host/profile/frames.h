/* From locations to source lines and inlined functions. */
#ifndef HOST_PROFILE_FRAMES_H
#define HOST_PROFILE_FRAMES_H

#include "host/profile/model.h"

/*
 * Reads the debug information for each location so far, which may add inlined functions. It is
 * slow, so it is left until a report needs it. Until then a location has one frame, with no line.
 */
void profile_read_sources(struct profile *profile);

/*
 * The source frames at a location, innermost first: at least one, and only one with no_inline.
 * The last is of the location's own function.
 */
const struct profile_frame *profile_frames(const struct profile *profile, uint32_t location,
                                           size_t *count);

/* The source file and line at which a function starts. */
struct profile_frame profile_function_source(const struct profile *profile, uint32_t id);

/*
 * A stack as function ids, the leaf first, inlined frames included, ending in PROFILE_CUT if it
 * was cut. Returns how many.
 */
size_t profile_stack_functions(const struct profile *profile, const struct profile_stack *stack,
                               uint32_t functions[PROFILE_MAX_FRAMES]);

#endif
