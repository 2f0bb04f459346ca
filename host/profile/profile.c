#include "host/log/reader.h"
#include "host/profile/state.h"
#include "host/util/diag.h"
#include "host/util/file_ledger.h"
#include "host/util/paths.h"

struct profile *profile_new(const struct profile_options *options)
{
    static const char *const pseudo_names[] = {"[unknown]", "[cut]", "[halted]"};
    struct profile *profile = xcalloc(1, sizeof(*profile));
    struct profile_state *state = profile->state = xcalloc(1, sizeof(*state));

    profile->options = *options;

    /* Readers loop over these by pointer, and C allows no arithmetic on NULL. */
    profile->events = xmalloc(sizeof *profile->events);
    profile->loads = xmalloc(sizeof *profile->loads);
    profile->marks = xmalloc(sizeof *profile->marks);
    profile->thread_counts = xmalloc(sizeof *profile->thread_counts);

    char *agent_folder = kit_folder();

    state->symbols = symbols_create(&(struct symbols_options){
        .paths = options->symbol_paths,
        .path_count = options->symbol_path_count,
        .target = options->target,
        .root = options->root,
        .agent_folder = agent_folder,
        .files = options->files,
        .quiet = options->quiet,
    });
    free(agent_folder);
    state->address_cache = xcalloc(ADDRESS_CACHE_SIZE, sizeof(*state->address_cache));
    for (size_t i = 0; i < ARRAY_SIZE(pseudo_names); i++)
        *PROFILE_ADD(profile, functions, function_count) =
            (struct profile_function){pseudo_names[i], PROFILE_FUNCTION_PSEUDO, PROFILE_NONE, 0, 0};
    return profile;
}

static void forget_log_state(struct profile *profile)
{
    struct profile_state *state = profile->state;

    spaces_reset(profile);
    map_free(&state->counter_by_pmcid);
    map_free(&state->thread_by_id);
    map_free(&state->name_by_tid);
}

void profile_free(struct profile *profile)
{
    struct profile_state *state = profile->state;
    void *arrays[] = {profile->logs,        profile->events,   profile->counters,
                      profile->images,      profile->loads,    profile->functions,
                      profile->locations,   profile->stacks,   profile->threads,
                      profile->marks,       profile->readings, profile->thread_counts,
                      state->address_cache, state->buckets};

    forget_log_state(profile);
    for (size_t i = 0; i < ARRAY_SIZE(arrays); i++)
        free(arrays[i]);
    array_each (image, &state->images) {
        map_free(&image->locations);
        map_free(&image->functions);
        map_free(&image->inlined_functions);
    }
    array_each (counter, &state->counters) {
        array_free(&counter->periods);
        array_free(&counter->drops);
    }
    array_free(&state->images);
    array_free(&state->counters);
    array_free(&state->hooks);
    array_free(&state->locations);
    array_free(&state->stand_ins);
    array_free(&state->frames);
    map_free(&state->unknown_locations);
    pool_free(&state->stack_storage);
    intern_free(&state->strings);
    symbols_destroy(state->symbols);
    free(state);
    free(profile);
}

void profile_on_sample(struct profile *profile, profile_sample_hook *hook, void *context)
{
    array_push(&profile->state->hooks, (struct hook){hook, context, false});
}

void profile_on_every_sample(struct profile *profile, profile_sample_hook *hook, void *context)
{
    array_push(&profile->state->hooks, (struct hook){hook, context, true});
}

void profile_begin_log(struct profile *profile, const char *name)
{
    struct profile_state *state = profile->state;

    forget_log_state(profile);
    *PROFILE_ADD(profile, logs, log_count) = (struct profile_log){
        .name = intern_copy(&state->strings, name), .cpuid = "", .version = PMCLOG_VERSION_10};
    profile->quality.closed = false;
    state->accounted_before = profile->quality.taken;
    state->taken_by_totals = 0;
    state->source = SOURCE_NONE;
    state->emulated = false;
    state->limits_passed = 0;
}

void note_limit(struct profile *profile, enum limit limit)
{
    static const struct {
        unsigned most;
        const char *things;
    } limits[] = {
        [LIMIT_CPUS] = {PROFILE_MAX_CPUS, "CPUs"},
        [LIMIT_EVENTS] = {PROFILE_MAX_EVENTS, "events"},
        [LIMIT_COUNTERS] = {PROFILE_MAX_COUNTERS, "counters"},
        [LIMIT_IMAGES] = {PROFILE_MAX_IMAGES, "distinct images"},
        [LIMIT_MAPPINGS] = {PROFILE_MAX_MAPPINGS, "images mapped at once"},
        [LIMIT_COST] = {PROFILE_COST_BITS, "bits for the total of an event"},
    };

    if (!(profile->state->limits_passed >> limit & 1))
        diag_note("%s: goes past the limit of %u %s, so those records are left out",
                  current_log(profile)->name, limits[limit].most, limits[limit].things);
    profile->state->limits_passed |= 1U << limit;
}

int profile_read_log(struct profile *profile, const char *path)
{
    struct log_damage *total = &profile->quality.damage;
    struct log_reader *reader;
    int status = log_open(path, &reader);

    if (status)
        return status;
    ledger_add_input(profile->options.files, path);
    profile_begin_log(profile, path);
    for (const void *record; (record = log_next(reader));)
        profile_add_record(profile, record);
    total->places += log_damage(reader)->places;
    total->skipped_bytes += log_damage(reader)->skipped_bytes;
    total->cut_bytes += log_damage(reader)->cut_bytes;
    status = log_close(reader);
    return status == EX_DATAERR ? 0 : status;
}

int profile_input_status(const struct profile *profile)
{
    return profile->quality.damage.skipped_bytes || profile->quality.malformed ? EX_DATAERR : 0;
}
