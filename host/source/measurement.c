#include "host/cli/command.h"
#include "host/source/target.h"

void measurement_add_event(struct measurement *measurement, struct requested_event event)
{
    if (measurement->event_count == MAX_REQUESTED_EVENTS)
        usage_error("too many events: at most %d can be named", MAX_REQUESTED_EVENTS);
    measurement->events[measurement->event_count++] = event;
}
