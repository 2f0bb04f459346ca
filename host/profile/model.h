/*
 * What a profile holds. Addresses become locations as they arrive, against what was mapped at that
 * moment; each distinct stack of locations is kept once, with its counts.
 *
 * Readers may look at the arrays in struct profile, and change nothing. An id is an index into one
 * of them. Ids and strings last as long as the profile, but the arrays move as they grow, which
 * only a function that takes a writable profile can cause. Names come from logs and binaries, and
 * may hold any byte but NUL.
 */
#ifndef HOST_PROFILE_MODEL_H
#define HOST_PROFILE_MODEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "format/extension.h"
#include "host/log/splitter.h"
#include "host/profile/filter_choice.h"

struct error;
struct file_ledger;
struct image;

#define PROFILE_NONE         UINT32_MAX /* no image, thread or counter */
#define PROFILE_MAX_DEPTH    512        /* addresses in a sample */
#define PROFILE_MAX_FRAMES   4096       /* the same with inlined frames; a deeper stack is cut */
#define PROFILE_MAX_CPUS     4096
#define PROFILE_MAX_EVENTS   256
#define PROFILE_MAX_COUNTERS 16384 /* in one log */
#define PROFILE_COST_BITS    55 /* for the sum of one event's periods, so that no sum overflows */
#define PROFILE_MAX_IMAGES   65536 /* distinct ones, in all logs */
#define PROFILE_MAX_MAPPINGS 16384 /* at once, in the kernel or in one process */

/* What the profile keeps, beyond totals. Each costs time and memory, so plugins ask for it. */
enum profile_detail {
    PROFILE_STACKS = 1 << 0,      /* the table of distinct stacks */
    PROFILE_BY_CPU = 1 << 1,      /* stacks from different CPUs or counters stay apart */
    PROFILE_BY_THREAD = 1 << 2,   /* so do stacks from different threads */
    PROFILE_BY_ADDRESS = 1 << 3,  /* and always those from different addresses of one function */
    PROFILE_BY_FUNCTION = 1 << 4, /* unless that is asked, they are merged, as with no_inline */
    PROFILE_LINES = 1 << 5,       /* a location's source frames are read before any hook sees it */
};

struct profile_options {
    unsigned detail;                 /* enum profile_detail */
    bool no_inline;                  /* charge inlined code to the function that holds it */
    const char *root;                /* prefix for the image paths in a FreeBSD log, or NULL */
    const char *kernel_folder;       /* where its kernel modules are below the root, or NULL */
    const char *const *symbol_paths; /* files and folders to search for symbols */
    size_t symbol_path_count;
    const char *target; /* the program or disk that ran, whose folder is searched too; or NULL */
    bool quiet;         /* no warnings about missing files */
    uint64_t run;       /* the only one to read from each stored file, from 1; 0 for all */
    struct filter_choice filter;
    struct error *error;       /* says why a filter cannot be applied; may be NULL without one */
    struct file_ledger *files; /* gets each file that is read; may be NULL */
};

struct profile_count {
    uint64_t samples;
    uint64_t cost; /* their summed periods: take shares from this. 1 a sample if none is known */
};

static inline void count_add(struct profile_count *sum, struct profile_count count)
{
    sum->samples += count.samples;
    sum->cost += count.cost;
}

enum profile_unit {
    PROFILE_UNIT_SAMPLES, /* the log gives no period */
    PROFILE_UNIT_EVENTS,
    PROFILE_UNIT_NANOSECONDS,
};

/* Counters of one name are one event, across CPUs and logs. Events are in the order declared. */
struct profile_event {
    const char *name;
    const char *source; /* "pmu", "timer", or "unknown" in a log that we did not write */
    bool emulated;      /* counted by the emulated PMU */
    bool sampled;       /* false if it was only counted */
    enum profile_unit unit;
    struct profile_count total;    /* of the samples that passed the filter, as are the next */
    struct profile_count unmapped; /* with a PC outside every image */
};

/* One pmcid of one log. */
struct profile_counter {
    uint32_t pmcid;
    uint32_t event;
    uint32_t event_code; /* FreeBSD's event number */
    uint64_t period;     /* as declared, or 0 */
    uint32_t log;
};

/* The same file or code is one image, wherever and however often it was loaded. */
struct profile_image {
    const char *name;              /* short, for reports: "grubx64.efi" */
    const char *path;              /* as the log gives it */
    const char *symbol_file;       /* the host file that names its code, or NULL */
    bool has_symbols;              /* from that file, or stored in the log */
    uint64_t link_base;            /* link address = link_base + offset */
    uint64_t code_start, code_end; /* offsets */
    struct image *symbols;         /* for host/symbols */
};

/* A time for which an image was mapped. */
struct profile_load {
    uint32_t image;
    int32_t pid; /* -1 for the kernel or firmware */
    uint64_t start, end;
    uint64_t loaded_tsc, unloaded_tsc; /* the second is 0 if it never was */
    uint32_t log;
};

enum profile_function_kind {
    PROFILE_FUNCTION_NAMED,
    PROFILE_FUNCTION_NAMELESS, /* in an image with no symbol for it: "image+0xOFFSET" */
    PROFILE_FUNCTION_PSEUDO,
};

/* The pseudo functions have these ids in every profile. */
enum {
    PROFILE_UNKNOWN, /* "[unknown]": outside every image */
    PROFILE_CUT,     /* "[cut]": the root of a stack that lost its outer frames */
    PROFILE_HALTED,  /* "[halted]": never in a stack, but there for reports to add */
};

/* Inlined copies of a function share one entry. */
struct profile_function {
    const char *name; /* demangled */
    enum profile_function_kind kind;
    uint32_t image;
    uint64_t start, end; /* offsets; both 0 for one that is only ever inlined */
};

/* A place in the code. For a caller it is the return address - 1, which lies inside the call. */
struct profile_location {
    uint64_t offset; /* in the image; the address itself if there is none */
    uint32_t image;
    uint32_t function; /* the one that holds the code, never an inlined one */
};

/* One level of source at a location. */
struct profile_frame {
    uint32_t function;
    uint32_t line;    /* 0 if unknown */
    const char *file; /* NULL if unknown */
};

enum profile_stack_flag {
    PROFILE_STACK_CUT = 1 << 0,
    PROFILE_STACK_HALTED = 1 << 1,
};

/* Stacks are distinct by location, so several may pass through the same functions. */
struct profile_stack {
    struct profile_count count; /* never 0 samples */
    uint32_t id;
    uint32_t thread;  /* PROFILE_NONE without PROFILE_BY_THREAD */
    uint32_t counter; /* PROFILE_NONE without PROFILE_BY_CPU */
    uint16_t cpu;     /* 0 without PROFILE_BY_CPU */
    uint16_t event;
    uint16_t flags;       /* enum profile_stack_flag */
    uint16_t depth;       /* at least 1 */
    uint32_t locations[]; /* the sampled PC first */
};

struct profile_thread {
    int32_t pid;
    uint32_t tid;
    int32_t parent;                  /* of the process, or 0 */
    const char *name, *process_name; /* NULL if the log gives none */
};

/* One sample, as a hook sees it. The pointers last only for that call. */
struct profile_sample {
    uint64_t tsc;
    uint64_t cost;
    uint32_t log, event, counter, cpu;
    uint32_t thread; /* PROFILE_NONE without PROFILE_BY_THREAD or a filter */
    uint32_t stack;  /* its id, or PROFILE_NONE without PROFILE_STACKS */
    uint16_t flags;  /* enum profile_stack_flag */
    uint16_t depth;
    const uint32_t *locations; /* the sampled PC first */
    const void *record;
};

struct profile_mark {
    const char *text;
    uint64_t tsc;
    uint32_t cpu, log;
    uint16_t kind; /* enum mark_kind */
};

/* A counter's running total on one CPU. */
struct profile_reading {
    uint64_t tsc;
    uint64_t value;
    uint32_t event, cpu, log;
    bool final;
};

/* What one thread counted, with --per-thread. */
struct profile_thread_count {
    uint64_t value;
    uint32_t event, thread;
};

/* How a run ended, as host/log/ending.h judges it. */
struct profile_ending {
    struct extension_exit exit; /* all zeros if the log does not say */
    const char *keyword;        /* "crashed" */
    const char *text;           /* "crashed with #GP (vector 13) at 0x7e0001a4 in main" */
    uint32_t location;          /* of a crash, or PROFILE_NONE */
    bool is_bad;
};

/* One run. A file may hold several, as when a board reboots. */
struct profile_log {
    const char *name;   /* of the file or the feed */
    uint64_t run;       /* its place there, from 1 */
    uint64_t recorded;  /* samples, whatever the filter */
    const char *cpuid;  /* "GenuineIntel-6-55", or "" */
    uint32_t version;   /* pmclog's version word */
    bool from_agent;    /* written by pmckit */
    bool whole_boot;    /* by a resident agent: first_tsc is how much of the boot it missed */
    bool joined_late;   /* the reader missed the start of the session */
    bool closed;        /* it has its close record */
    uint64_t tsc_hz;    /* 0 if unknown: then give times in ticks */
    uint64_t first_tsc; /* when recording began; under firmware, the time since reset */
    uint64_t last_tsc;
    int64_t wall_seconds; /* at first_tsc, or 0 */
    struct profile_ending ending;
};

/* How far to trust the profile, summed over its logs and events. */
struct profile_quality {
    /* These ignore the filter. In a whole log, taken = recorded + dropped + lost_on_link. */
    uint64_t taken, recorded, dropped, lost_on_link;
    uint64_t uncounted_drops; /* FreeBSD's drop records, which do not say how many */
    uint64_t throttled;       /* times that the agent lowered the rate to protect the target */
    uint64_t slowed;          /* times that it did so for the link */
    uint64_t malformed;       /* records left out: they made no sense, or passed a limit */
    uint64_t execs, failed_execs;
    struct log_damage damage;
    bool closed;    /* every log is */
    bool is_uneven; /* samples of one of the agent's counters differ in cost */

    /* These count the samples that passed the filter. */
    uint64_t kept;
    uint64_t unresolved; /* the PC is outside every image */
    uint64_t nameless;   /* the PC is in an image, but has no symbol */
    uint64_t cut, halted;
};

struct profile {
    struct profile_options options;
    struct profile_quality quality;
    uint32_t cpu_count; /* the highest CPU that took part, plus 1 */
    uint32_t cpu_limit; /* how many the agent has room for; 0 if it has not said */

    struct profile_log *logs;
    struct profile_event *events;
    struct profile_counter *counters;
    struct profile_image *images;
    struct profile_load *loads;
    struct profile_function *functions;
    struct profile_location *locations;
    struct profile_stack **stacks; /* in the order first seen */
    struct profile_thread *threads;
    struct profile_mark *marks;
    struct profile_reading *readings;
    struct profile_thread_count *thread_counts;
    size_t log_count, event_count, counter_count, image_count, load_count, function_count,
        location_count, stack_count, thread_count, mark_count, reading_count, thread_count_count;

    struct profile_state *state; /* private to host/profile */
};

typedef void profile_sample_hook(void *context, const struct profile_sample *sample);

#endif
