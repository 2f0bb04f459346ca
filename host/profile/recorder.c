#include "host/profile/recorder.h"

#include "host/profile/spaces.h"
#include "host/util/output.h"

struct recorder {
    struct profile *profile;
    struct output *out;
    ARRAY(bool) stored_functions;
    ARRAY(bool) stored_images;
    ARRAY(bool) announced_loads;
    ARRAY(uint32_t) checked_tags; /* by location: the kernel space's tag when it was last seen */
};

static void store_symbol(struct recorder *recorder, struct symbol_record symbol, const char *name,
                         uint64_t tsc)
{
    size_t length = strnlen(name, SYMBOL_NAME_MAX), size = sizeof(symbol) + length + 1;
    char *payload = extension_begin(output_claim(recorder->out, extension_length(size)),
                                    EXTENSION_SYMBOLS, size, tsc);

    memcpy(payload, &symbol, sizeof(symbol));
    memcpy(payload + sizeof(symbol), name, length);
    payload[size - 1] = '\0';
}

static void announce_file(struct recorder *recorder, const struct mapping *mapping,
                          const char *file, uint64_t tsc)
{
    size_t length = pmclog_padded(sizeof(struct pmclog_map_in) + strlen(file) + 1);
    uint64_t start;

    if (strlen(file) >= PMCLOG_MAX_PATH - 4 ||
        !image_stock_start(mapping->place.image, mapping->place.slide, &start))
        return;

    struct pmclog_map_in *record = memset(output_claim(recorder->out, length), 0, length);

    *record = (struct pmclog_map_in){pmclog_make_header(PMCLOG_MAP_IN, length, tsc),
                                     PMCLOG_KERNEL_PID, 0, start};
    memcpy(record->path, file, strlen(file) + 1);
}

static bool first_time(bool *done)
{
    bool first = !*done;

    *done = true;
    return first;
}

static void store_location(struct recorder *recorder, const struct profile_location *location,
                           uint64_t address, uint64_t tsc)
{
    struct profile *profile = recorder->profile;
    const struct profile_function *function = &profile->functions[location->function];
    const struct mapping *mapping = space_find(&profile->state->kernel, address);

    if (!mapping || function->kind != PROFILE_FUNCTION_NAMED)
        return;

    const struct profile_image *image = &profile->images[location->image];
    uint64_t identity = image_identity(image->symbols);

    if (!image->symbol_file || !identity)
        return;
    if (first_time(array_slot(&recorder->stored_images, location->image))) {
        const char *debug_file = image_debug_file(image->symbols);

        store_symbol(recorder, (struct symbol_record){identity, 0, 0}, image->symbol_file, tsc);
        if (debug_file)
            store_symbol(recorder, (struct symbol_record){identity, 0, 0}, debug_file, tsc);
    }
    if (first_time(array_slot(&recorder->announced_loads, mapping->load)))
        announce_file(recorder, mapping, image->symbol_file, tsc);
    if (first_time(array_slot(&recorder->stored_functions, location->function)))
        store_symbol(recorder,
                     (struct symbol_record){identity, (uint32_t)function->start,
                                            (uint32_t)(function->end - function->start)},
                     function->name, tsc);
}

static void store_names(void *context, const struct profile_sample *sample)
{
    struct recorder *recorder = context;
    const struct pmclog_callchain *record = sample->record;
    struct profile *profile = recorder->profile;

    for (size_t level = 0; current_log(profile)->from_agent && level < sample->depth; level++) {
        uint32_t *tag = array_slot(&recorder->checked_tags, sample->locations[level]);

        if (*tag != profile->state->kernel.tag)
            store_location(recorder, &profile->locations[sample->locations[level]],
                           record->frames[level] - (level != 0), sample->tsc);
        *tag = profile->state->kernel.tag;
    }
}

struct recorder *recorder_new(struct output *out, struct profile *profile)
{
    struct recorder *recorder = xcalloc(1, sizeof(*recorder));

    recorder->out = out;
    recorder->profile = profile;
    profile_on_every_sample(profile, store_names, recorder);
    return recorder;
}

void recorder_add(struct recorder *recorder, const struct pmclog_header *record)
{
    const struct profile *profile = recorder->profile;
    const struct profile_log *log = current_log(recorder->profile);

    /* A run must stand alone, as it may be read without the earlier ones. */
    if (record->type == PMCLOG_INITIALIZE)
        recorder->stored_functions.count = recorder->stored_images.count = 0;
    if (extension_payload(record, EXTENSION_EXIT, 0) && log->ending.location != PROFILE_NONE)
        store_location(recorder, &profile->locations[log->ending.location],
                       log->ending.exit.address, record->tsc);

    /*
     * The agent's map-ins have names from the target, such as "kernel". Stock pmcstat would take
     * any file of that name, at the wrong address, over the one that is shown to have run.
     */
    if (record->type != PMCLOG_MAP_IN || !log->from_agent)
        output_bytes(recorder->out, record, record->length);
}

void recorder_free(struct recorder *recorder)
{
    array_free(&recorder->stored_functions);
    array_free(&recorder->stored_images);
    array_free(&recorder->announced_loads);
    array_free(&recorder->checked_tags);
    free(recorder);
}
