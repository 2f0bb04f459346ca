#include "host/profile/samples.h"

#include "host/profile/bounds.h"
#include "host/profile/counters.h"
#include "host/profile/filter.h"
#include "host/profile/frames.h"
#include "host/profile/locations.h"
#include "host/profile/spaces.h"
#include "host/util/hash.h"

/* What tells stacks apart starts at `thread`, and runs to the end. */
#define KEY_OFFSET offsetof(struct profile_stack, thread)

static inline uint32_t find_location(struct profile *profile, const struct space *space,
                                     uint64_t address, const struct pmclog_callchain *record,
                                     size_t level, size_t depth)
{
    struct cached_address *cached =
        &profile->state->address_cache[(address ^ address >> 17) % ADDRESS_CACHE_SIZE];

    if (__builtin_expect(cached->address != address || cached->tag != space->tag, 0))
        *cached = (struct cached_address){
            address, space->tag,
            locate(profile, space, address, level + 1 < depth ? record->frames[level + 1] : 0)};
    return cached->location;
}

static void find_locations(struct profile *profile, const struct pmclog_callchain *record,
                           size_t depth, uint32_t *locations)
{
    struct profile_state *state = profile->state;
    const struct space *space = &state->kernel, *user = NULL;

    /* The agent declares all its images for pid -1. In FreeBSD's logs a process has its own. */
    if (!current_log(profile)->from_agent && record->pid != PMCLOG_KERNEL_PID &&
        state->processes.count) {
        user = space_of(profile, record->pid);
        user = user->mappings.count ? user : NULL;
    }
    if ((record->cpuflags & PMCLOG_SAMPLE_USER) && !current_log(profile)->from_agent) {
        space = space_of(profile, record->pid);
        user = NULL;
    }
    locations[0] = find_location(profile, space, record->frames[0], record, 0, depth);
    for (size_t level = 1; level < depth; level++) {
        uint64_t address = record->frames[level] - 1;

        if (user && !space_find(space, address) && space_find(user, address)) {
            space = user;
            user = NULL;
        }
        locations[level] = find_location(profile, space, address, record, level, depth);
    }
}

static void grow_buckets(struct profile_state *state)
{
    size_t count = state->bucket_count ? state->bucket_count * 4 : 1024;
    struct stack_bucket *buckets = xcalloc(count, sizeof(*buckets));

    for (size_t old = 0; old < state->bucket_count; old++) {
        size_t at = state->buckets[old].hash & (count - 1);

        while (state->buckets[old].id && buckets[at].id)
            at = (at + 1) & (count - 1);
        if (state->buckets[old].id)
            buckets[at] = state->buckets[old];
    }
    free(state->buckets);
    state->buckets = buckets;
    state->bucket_count = count;
}

static struct profile_stack *intern_stack(struct profile *profile,
                                          const struct profile_stack *wanted)
{
    struct profile_state *state = profile->state;
    size_t size =
        offsetof(struct profile_stack, locations) + wanted->depth * sizeof(*wanted->locations);
    uint32_t hash = (uint32_t)hash_bytes((const char *)wanted + KEY_OFFSET, size - KEY_OFFSET);

    if (profile->stack_count * 2 >= state->bucket_count)
        grow_buckets(state);

    size_t mask = state->bucket_count - 1, at = hash & mask;

    for (; state->buckets[at].id; at = (at + 1) & mask) {
        if (state->buckets[at].hash != hash)
            continue;

        struct profile_stack *stack = profile->stacks[state->buckets[at].id - 1];

        if (stack->depth == wanted->depth &&
            memcmp((char *)stack + KEY_OFFSET, (const char *)wanted + KEY_OFFSET,
                   size - KEY_OFFSET) == 0)
            return stack;
    }

    struct profile_stack *stack = pool_copy(&state->stack_storage, wanted, size);

    stack->id = (uint32_t)profile->stack_count;
    *PROFILE_ADD(profile, stacks, stack_count) = stack;
    state->buckets[at] = (struct stack_bucket){hash, stack->id + 1};
    return stack;
}

static void add_to(struct profile_count *count, const struct profile_sample *sample)
{
    count->samples++;
    count->cost += sample->cost;
}

static uint32_t count_stack(struct profile *profile, const struct profile_sample *sample)
{
    union {
        struct profile_stack stack;
        char room[sizeof(struct profile_stack) + PROFILE_MAX_DEPTH * sizeof(uint32_t)];
    } key;
    unsigned detail = profile->options.detail;

    key.stack = (struct profile_stack){
        .thread = detail & PROFILE_BY_THREAD ? sample->thread : PROFILE_NONE,
        .counter = detail & PROFILE_BY_CPU ? sample->counter : PROFILE_NONE,
        .cpu = (uint16_t)(detail & PROFILE_BY_CPU ? sample->cpu : 0),
        .event = (uint16_t)sample->event,
        .flags = sample->flags,
        .depth = sample->depth,
    };
    if ((profile->options.no_inline || (detail & PROFILE_BY_FUNCTION)) &&
        !(detail & PROFILE_BY_ADDRESS)) {
        for (size_t level = 0; level < sample->depth; level++)
            key.stack.locations[level] =
                profile->state->locations.items[sample->locations[level]].stand_in;
    } else {
        memcpy(key.stack.locations, sample->locations, sample->depth * sizeof(uint32_t));
    }

    struct profile_stack *stack = intern_stack(profile, &key.stack);

    add_to(&stack->count, sample);
    return stack->id;
}

static void count_sample(struct profile *profile, struct profile_sample *sample)
{
    struct profile_event *event = &profile->events[sample->event];
    struct profile_quality *quality = &profile->quality;
    const struct profile_location *leaf = &profile->locations[sample->locations[0]];

    add_to(&event->total, sample);
    if (leaf->image == PROFILE_NONE) {
        add_to(&event->unmapped, sample);
        quality->unresolved++;
    }
    event->sampled = true;
    quality->kept++;
    quality->nameless += profile->functions[leaf->function].kind == PROFILE_FUNCTION_NAMELESS;
    quality->cut += (sample->flags & PROFILE_STACK_CUT) != 0;
    quality->halted += (sample->flags & PROFILE_STACK_HALTED) != 0;
    if (profile->options.detail & PROFILE_STACKS)
        sample->stack = count_stack(profile, sample);
}

static uint64_t cost_of(const struct profile *profile, uint32_t counter, uint32_t cpu)
{
    const struct counter_state *state = &profile->state->counters.items[counter];
    uint64_t period = cpu < state->periods.count ? state->periods.items[cpu] : 0;

    return period ? period : MAX(profile->counters[counter].period, 1U);
}

static void note_cost(struct profile *profile, uint32_t counter, uint64_t cost)
{
    uint64_t *first = &profile->state->counters.items[counter].first_cost;

    if (cost == *first)
        return;
    profile->quality.is_uneven |= *first && current_log(profile)->from_agent;
    *first = *first ? *first : cost;
}

bool add_sample(struct profile *profile, const struct pmclog_callchain *record)
{
    size_t depth = pmclog_frame_count(record);
    uint32_t cpu = record->cpuflags >> PMCLOG_SAMPLE_CPU_SHIFT,
             counter = counter_of(profile, record->pmcid);
    uint32_t own_flags = current_log(profile)->from_agent ? record->cpuflags : 0;
    uint32_t locations[PROFILE_MAX_DEPTH];

    if (!depth || depth > PROFILE_MAX_DEPTH || counter == PROFILE_NONE ||
        (record->cpuflags & PMCLOG_SAMPLE_MULTIPART)) {
        profile->quality.malformed++;
        return false;
    }

    const uint32_t event = profile->counters[counter].event;
    const uint64_t cost = cost_of(profile, counter, cpu);

    if (cpu >= PROFILE_MAX_CPUS ||
        cost > (UINT64_C(1) << PROFILE_COST_BITS) - profile->events[event].total.cost) {
        note_limit(profile, cpu >= PROFILE_MAX_CPUS ? LIMIT_CPUS : LIMIT_COST);
        profile->quality.malformed++;
        return false;
    }
    profile->quality.taken++;
    profile->quality.recorded++;
    current_log(profile)->recorded++;
    note_cost(profile, counter, cost);
    profile->cpu_count = MAX(profile->cpu_count, cpu + 1);
    find_locations(profile, record, depth, locations);

    bool needs_thread = profile->state->filter || (profile->options.detail & PROFILE_BY_THREAD);
    struct profile_sample sample = {
        .tsc = record->header.tsc,
        .cost = cost,
        .log = (uint32_t)profile->log_count - 1,
        .event = event,
        .counter = counter,
        .cpu = cpu,
        .thread = needs_thread ? thread_of(profile, record->pid, record->tid) : PROFILE_NONE,
        .stack = PROFILE_NONE,
        .flags = (uint16_t)((own_flags & PMCLOG_SAMPLE_CUT ? PROFILE_STACK_CUT : 0) |
                            (own_flags & PMCLOG_SAMPLE_HALTED ? PROFILE_STACK_HALTED : 0)),
        .depth = (uint16_t)depth,
        .locations = locations,
        .record = record,
    };
    bool kept = !profile->state->filter || filter_keeps(profile->state->filter, profile, &sample);

    if (kept)
        count_sample(profile, &sample);
    if (kept && (profile->options.detail & PROFILE_LINES))
        profile_read_sources(profile);
    array_each (hook, &profile->state->hooks) {
        if (kept || hook->unfiltered)
            hook->call(hook->context, &sample);
    }
    return kept;
}
