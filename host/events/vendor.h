/* Event names from a pmu-events folder, in Intel's layout or Linux's. */
#ifndef HOST_EVENTS_VENDOR_H
#define HOST_EVENTS_VENDOR_H

#include "format/event_spec.h"
#include "host/util/array.h"

struct vendor_event {
    char *name; /* in lower case */
    char *description;
    struct event_encoding encoding; /* counters of 0: by the built-in constraints */
    bool unsupported;               /* it needs a register or a bit that the agent does not set */
};

typedef ARRAY(struct vendor_event) vendor_events;

/* Those of one core type. Exits with a message if the folder is unusable. */
vendor_events vendor_events_load(const char *folder, const struct cpu_description *cpu);
void vendor_events_free(vendor_events *events);

#endif
