#include "host/profile/profile.h"

#include "host/log/reader.h"
#include "host/profile/filter.h"
#include "host/profile/spaces.h"
#include "host/util/file_ledger.h"
#include "host/util/paths.h"

struct profile *profile_new(const struct profile_options *options)
{
    static const char *const pseudo_names[] = {"[unknown]", "[cut]", "[halted]"};
    struct profile *profile = xcalloc(1, sizeof(*profile));
    struct profile_state *state = profile->state = xcalloc(1, sizeof(*state));

    profile->options = *options;
    state->filter = filter_new(&options->filter);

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

void profile_free(struct profile *profile)
{
    struct profile_state *state = profile->state;
    void *arrays[] = {profile->logs,        profile->events,   profile->counters,
                      profile->images,      profile->loads,    profile->functions,
                      profile->locations,   profile->stacks,   profile->threads,
                      profile->marks,       profile->readings, profile->thread_counts,
                      state->address_cache, state->buckets};

    spaces_reset(profile);
    map_free(&state->counter_by_pmcid);
    filter_free(state->filter);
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

bool profile_read_log(struct profile *profile, const char *path, struct error *error)
{
    struct log_damage *total = &profile->quality.damage;
    struct log_reader *reader = log_open(path, profile->options.run, error);

    if (!reader)
        return false;
    ledger_add_input(profile->options.files, path);
    profile_begin_log(profile, path);
    for (const void *record; !error->status && (record = log_next(reader));)
        profile_add_record(profile, record);
    total->places += log_damage(reader)->places;
    total->skipped_bytes += log_damage(reader)->skipped_bytes;
    total->cut_bytes += log_damage(reader)->cut_bytes;
    log_close(reader);
    return !error->status;
}

int profile_input_status(const struct profile *profile)
{
    return profile->quality.damage.skipped_bytes || profile->quality.malformed ? EX_DATAERR : 0;
}

struct profile_thread profile_process(const struct profile *profile, int32_t pid)
{
    uint64_t number = map_get(&profile->state->process_by_pid, (uint32_t)pid);
    const struct process *process =
        number ? &profile->state->processes.items[number - 1] : &(struct process){0};

    return (struct profile_thread){
        .pid = pid, .parent = process->parent, .process_name = process->name};
}

bool profile_keeps_cpu(const struct profile *profile, uint32_t cpu)
{
    return !profile->state->filter || filter_keeps_cpu(profile->state->filter, cpu);
}
