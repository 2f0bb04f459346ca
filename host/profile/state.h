/* What the files of host/profile share, and no one else sees. */
#ifndef HOST_PROFILE_STATE_H
#define HOST_PROFILE_STATE_H

#include "format/extension.h"
#include "host/profile/profile.h"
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
    uint32_t first_frame, frame_count; /* 0 frames until they are asked for */
    uint32_t stand_in;                 /* the first location seen in its function */
};

struct counter_state {
    ARRAY(uint64_t) periods; /* by CPU; 0 is the declared one */
    ARRAY(uint64_t) drops;   /* by CPU */
};

struct process {
    struct space space;
    const char *name;
    int32_t parent;
};

enum limit {
    LIMIT_CPUS,
    LIMIT_EVENTS,
    LIMIT_COUNTERS,
    LIMIT_IMAGES,
    LIMIT_MAPPINGS,
    LIMIT_COST,
};

struct profile_state {
    struct symbols *symbols;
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
    bool emulated;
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
    ARRAY(struct counter_state) counters;

    struct pool stack_storage;
    struct stack_bucket {
        uint32_t hash, id; /* the id plus 1 */
    } * buckets;
    size_t bucket_count;
};

static inline struct profile_log *current_log(struct profile *profile)
{
    return &profile->logs[profile->log_count - 1];
}

/* profile.c: says once for each log why records are being left out. */
void note_limit(struct profile *profile, enum limit limit);

/* spaces.c */
bool space_has_room(struct profile *profile, int32_t pid); /* else it counts a record as left out */
struct process *process_of(struct profile *profile, int32_t pid);
struct space *space_of(struct profile *profile, int32_t pid);
void space_map(struct profile *profile, int32_t pid, struct image_mapping place, uint64_t tsc);
void space_unmap(struct profile *profile, int32_t pid, uint64_t start, uint64_t end, uint64_t tsc);
void space_fork(struct profile *profile, int32_t parent, int32_t child);
const struct mapping *space_find(const struct space *space, uint64_t address);
void spaces_reset(struct profile *profile);

/* locations.c: `caller` is the return address in the next frame, or 0. */
uint32_t locate(struct profile *profile, const struct space *space, uint64_t address,
                uint64_t caller);

/* samples.c */
bool add_sample(struct profile *profile, const struct pmclog_callchain *record);

/* extensions.c: false if the record is malformed. */
bool add_extension(struct profile *profile, const struct extension_header *record);

/* records.c: an undeclared counter gets a name from its pmcid. PROFILE_NONE past the limit. */
uint32_t counter_of(struct profile *profile, uint32_t pmcid);
uint32_t thread_of(struct profile *profile, int32_t pid, uint32_t tid);

#endif
