/*
 * Gets a measurement going, for run, record, top, stat and pmcstat: boots a target in QEMU, or
 * starts a live one through the control channel. Either way the result is a feed of records.
 * The option groups that fill these structs are in host/commands/common/target_options.h.
 */
#ifndef HOST_TARGET_TARGET_H
#define HOST_TARGET_TARGET_H

#include "host/cli/options.h"
#include "host/events/events.h"
#include "host/feed/feed.h"
#include "host/target/qemu/boot.h"

enum {
    MAX_REQUESTED_EVENTS = 32
};

struct requested_event {
    const char *name; /* as the user typed it; resolved for the target's CPU */
    bool counting;    /* otherwise sampled */
    uint64_t period;  /* 0 means the measurement's */
};

/* With nothing set, a live target is only listened to, and a booted one samples by default. */
struct measurement {
    struct requested_event events[MAX_REQUESTED_EVENTS];
    size_t event_count;
    uint64_t period;                /* -n; 0 if not given */
    uint64_t frequency;             /* -F; 0 if not given */
    const char *events_folder;      /* --events */
    bool usual_counts;              /* with no event named, count the everyday ones */
    struct word_list agent_options; /* appended as they are; see agent/options.h */
};

/* Exits with a usage error if there are too many. */
void measurement_add_event(struct measurement *measurement, struct requested_event event);

struct target_request {
    const char *name;       /* a TARGET or a SOURCE; NULL means the disk, or else $PMCKIT_TARGET */
    struct word_list words; /* the target's own arguments */
    struct measurement measurement;
    struct boot_options boot;
    struct feed_options link;
    double duration; /* stop, with success, after this many seconds; 0 means never */
};

bool measurement_is_asked(const struct measurement *measurement);

/* The agent's options for a request, with its events resolved for these CPUs. The caller frees
 * them. */
char *measurement_options(const struct target_request *request, const struct cpu_description *cpus,
                          size_t cpu_count, uint64_t usual_frequency);

/* True if the request names a PE or ELF file or a disk, and so would be booted. */
bool target_is_booted(const struct target_request *request);

/*
 * Exits with a message if the target cannot be reached. A live target that this call started is
 * stopped again by feed_stop(), and its last counter values arrive before FEED_END.
 * The request must outlive the feed.
 */
struct feed *target_open(const struct target_request *request);

/* Opens `name`, or $PMCKIT_TARGET if it is NULL, and starts nothing. For list, start and stop. */
struct feed *target_connect(const char *name, const struct feed_options *options);

/* As feed_request(), but exits with a message if there is no reply or the target refuses. */
void target_ask(struct feed *feed, const char *request, struct control_reply *reply);

/* One description for each of the target's core types. Returns how many. */
size_t target_describe(struct feed *feed, struct cpu_description cpus[EVENT_CORE_TYPES],
                       struct control_reply *first);

/* Starts the request's measurement on a connected target. */
void target_start(struct feed *feed, const struct target_request *request);

#endif
