/* What the files of host/profile share, and no one else sees. */
#ifndef HOST_PROFILE_STATE_H
#define HOST_PROFILE_STATE_H

#include "host/profile/model.h"
#include "host/symbols/symbols.h"
#include "host/util/array.h"
#include "host/util/intern.h"
#include "host/util/map.h"

/* Appends a zeroed item to one of the profile's arrays, and returns it. */
#define PROFILE_ADD(profile, items, count)                                                         \
    ({                                                                                             \
        size_t count_ = (profile)->count++;                                                        \
        if (!(count_ & (count_ - 1)))                                                              \
            (profile)->items =                                                                     \
                xrealloc((profile)->items, MAX(2 * count_, 1) * sizeof(*(profile)->items));        \
        (__typeof__((profile)->items))memset((profile)->items + count_, 0,                         \
                                             sizeof(*(profile)->items));                           \
    })

struct mapping {
    struct image_mapping place;
    uint32_t load;
};

/* The kernel's, or one process's. */
struct space {
    ARRAY(struct mapping) mappings; /* sorted, with no overlap */
    uint32_t tag;                   /* changes with them, which empties the address cache */
};

struct cached_address {
    uint64_t address;
    uint32_t tag, location;
};

enum {
    ADDRESS_CACHE_SIZE = 1 << 17
};

struct location_state {
    uint32_t first_frame, frame_count; /* in `frames` */
    uint32_t stand_in;                 /* the first location seen in its function */
};

struct counter_state {
    uint64_t first_cost;     /* 0 before its first sample */
    ARRAY(uint64_t) periods; /* by CPU; 0 is the declared one */
    ARRAY(uint64_t) drops;   /* by CPU */
};

struct process {
    struct space space;
    const char *name;
    int32_t parent;
};

struct stack_bucket {
    uint32_t hash, id; /* the id plus 1 */
};

struct profile_state {
    struct symbols *symbols;
    struct sample_filter *filter; /* NULL keeps every sample */
    struct intern strings;
    ARRAY(struct hook {
        profile_sample_hook *call;
        void *context;
        bool unfiltered;
    })
    hooks;

    /* Of the current log. */
    struct space kernel;
    struct map process_by_pid, counter_by_pmcid, thread_by_id, name_by_tid;
    ARRAY(struct process) processes;
    uint64_t accounted_before, taken_by_totals;
    enum sample_source source;
    unsigned format_version;
    bool emulated, initialized;
    unsigned limits_passed; /* a bit for each enum limit */

    size_t closed_logs;
    uint32_t last_tag;
    struct cached_address *address_cache;
    ARRAY(struct image_state {
        struct map locations, functions, inlined_functions;
        bool resolved;
    })
    images;
    struct map unknown_locations;
    ARRAY(struct location_state) locations;
    ARRAY(uint32_t) stand_ins; /* by function, plus 1 */
    ARRAY(struct profile_frame) frames;
    uint32_t sources_read; /* for so many locations */
    ARRAY(struct counter_state) counters;

    struct pool stack_storage;
    struct stack_bucket *buckets;
    size_t bucket_count;
};

static inline struct profile_log *current_log(struct profile *profile)
{
    return &profile->logs[profile->log_count - 1];
}

static inline const char *keep_text(struct profile *profile, const char *text)
{
    return intern_copy(&profile->state->strings, text);
}

static inline uint32_t add_function(struct profile *profile, struct profile_function function)
{
    *PROFILE_ADD(profile, functions, function_count) = function;
    return (uint32_t)profile->function_count - 1;
}

#endif
