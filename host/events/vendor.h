/* Event names from a pmu-events folder, in Intel's layout or Linux's. */
#ifndef HOST_EVENTS_VENDOR_H
#define HOST_EVENTS_VENDOR_H

#include "format/event_spec.h"
#include "host/util/array.h"
#include "host/util/error.h"

struct vendor_event {
    char *name; /* in lower case */
    char *description;
    struct event_encoding encoding; /* counters of 0: by the built-in constraints */
    bool unsupported;               /* it needs a register or a bit that the agent does not set */
};

typedef ARRAY(struct vendor_event) vendor_events;

/* Those of one core type. If the folder is unusable it sets the error, and may give only some. */
vendor_events vendor_events_load(const char *folder, const struct cpu_description *cpu,
                                 struct error *error);
void vendor_events_free(vendor_events *events);

#endif
