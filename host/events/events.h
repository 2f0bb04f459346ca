/* Event names, resolved for the target's CPU and not the host's. */
#ifndef HOST_EVENTS_EVENTS_H
#define HOST_EVENTS_EVENTS_H

#include <stddef.h>

#include "format/cpu_description.h"
#include "format/event_spec.h"
#include "host/util/error.h"

struct output;

/* What is known of the target. */
struct event_target {
    const struct cpu_description *cpus; /* each CPU, or one of each core type */
    size_t cpu_count;                   /* 0: unknown, so only generic and raw spellings work */
    const char *folder;                 /* --events FOLDER; NULL: $PMCKIT_EVENTS, if set */
};

/* Spellings that the agent's parser takes. None holds a blank or a quote. */
struct event_list {
    char (*spellings)[EVENT_SPELLING_SIZE];
    size_t count;
};

/*
 * Appends the events of one -e argument, which may be a list. An error gives the nearest right
 * names, or what the target has.
 */
bool events_resolve(struct event_list *list, const char *argument,
                    const struct event_target *target, struct error *error);

void event_list_free(struct event_list *list);

/* Describes the CPU that `--pmu NAME` gives a guest: "host", "none" or an emulated profile.
 * Returns the number of core types, or 0 if there is no such profile. */
size_t events_describe_pmu(const char *name, struct cpu_description cpus[EVENT_CORE_TYPES]);

/* Prints the target's events whose names hold `part`, or all of them. Returns how many. */
size_t events_list(struct output *out, const struct event_target *target, const char *part,
                   bool described, struct error *error);

#endif
