/* Turns what the user asked to measure into the agent's options. */
#ifndef HOST_TARGET_MEASUREMENT_H
#define HOST_TARGET_MEASUREMENT_H

#include "host/events/events.h"
#include "host/target/request.h"

/* False if it already has MAX_REQUESTED_EVENTS. */
bool measurement_add_event(struct measurement *measurement, struct requested_event event);

bool measurement_is_asked(const struct measurement *measurement);

/* With the events resolved for these CPUs; NULL on failure. The caller frees the result. */
char *measurement_options(const struct target_request *request, const struct cpu_description *cpus,
                          size_t cpu_count, uint64_t usual_frequency, struct error *error);

#endif
