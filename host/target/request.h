/* What to measure, and where. The options that fill these are in commands/common/target_options.h.
 */
#ifndef HOST_TARGET_REQUEST_H
#define HOST_TARGET_REQUEST_H

#include "host/cli/options.h"
#include "host/feed/feed.h"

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
    struct word_list agent_options; /* appended as they are; see agent/core/options.h */
};

enum boot_link {
    BOOT_LINK_SHM,
    BOOT_LINK_SERIAL,
};

/* Zero is the default for every field. */
struct boot_options {
    const char *disk;     /* an image or a folder; never written */
    const char *firmware; /* an OVMF image */
    const char *pmu;      /* "auto", "host", "none" or an emulated CPU */
    const char *machine;  /* "q35", "pc" or "microvm" */
    const char *until;    /* console text that ends the run with success */
    double timeout;       /* seconds after which the run fails */
    uint64_t cpus;
    uint64_t memory_mib;
    uint64_t buffer_kib; /* of the shared buffer */
    enum boot_link link;
    struct word_list qemu_arguments;
    bool quiet;   /* show neither the console nor the progress line */
    bool verbose; /* show QEMU's command line */
};

struct target_request {
    const char *name;       /* a TARGET or a SOURCE; NULL means the disk, or else $PMCKIT_TARGET */
    struct word_list words; /* the target's own arguments */
    struct measurement measurement;
    struct boot_options boot;
    struct feed_options link;
    double duration; /* stop, with success, after this many seconds; 0 means never */
};

#endif
