#include "host/profile/recorder.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/profile/state.h"
#include "host/util/output.h"

struct recorder {
    struct profile *profile;
    struct output out;
    char *path, *temporary; /* until the first record, an existing log stays where it is */
    ARRAY(bool) stored_functions;
    ARRAY(bool) stored_images;
    ARRAY(bool) announced_loads;
    ARRAY(uint32_t) checked_tags; /* by location: the kernel space's tag when it was last seen */
};

static void store_symbol(struct recorder *recorder, struct symbol_record symbol, const char *name,
                         uint64_t tsc)
{
    size_t length = strnlen(name, SYMBOL_NAME_MAX), size = sizeof(symbol) + length + 1;
    char *payload = extension_begin(output_claim(&recorder->out, extension_length(size)),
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

    struct pmclog_map_in *record = memset(output_claim(&recorder->out, length), 0, length);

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

static struct recorder *new_recorder(struct profile *profile)
{
    struct recorder *recorder = xcalloc(1, sizeof(*recorder));

    recorder->profile = profile;
    profile_on_every_sample(profile, store_names, recorder);
    return recorder;
}

struct recorder *recorder_open(const char *path, struct profile *profile)
{
    struct recorder *recorder = new_recorder(profile);
    struct stat status;

    output_check_path(path);
    if (strcmp(path, "-") != 0 && lstat(path, &status) == 0 && S_ISREG(status.st_mode)) {
        recorder->path = xstrdup(path);
        recorder->temporary = xasprintf("%s.%d", path, getpid());
    }
    output_open(&recorder->out, recorder->temporary ? recorder->temporary : path);
    if (output_is_terminal(&recorder->out))
        diag_fail(EX_USAGE, "a log is binary: name a file with -o");
    return recorder;
}

struct recorder *recorder_adopt(int descriptor, const char *name, struct profile *profile)
{
    struct recorder *recorder = new_recorder(profile);

    output_adopt(&recorder->out, descriptor, name);
    return recorder;
}

static void take_the_name(struct recorder *recorder)
{
    char *old = xasprintf("%s.old", recorder->path);

    output_check_path(recorder->path);
    output_check_path(old);
    if (rename(recorder->path, old) != 0 || rename(recorder->temporary, recorder->path) != 0)
        diag_fail(EX_CANTCREAT, "%s: cannot keep the earlier log: %m", old);
    free(old);
    free(recorder->temporary);
    recorder->temporary = NULL;
}

void recorder_add(struct recorder *recorder, const struct pmclog_header *record)
{
    if (recorder->temporary)
        take_the_name(recorder);
    output_bytes(&recorder->out, record, record->length);
}

void recorder_flush(struct recorder *recorder)
{
    output_flush(&recorder->out);
}

void recorder_close(struct recorder *recorder)
{
    output_flush(&recorder->out);
    if (current_log(recorder->profile)->last_tsc || recorder->profile->quality.recorded)
        output_close(&recorder->out);
    else
        output_discard(&recorder->out);
    array_free(&recorder->stored_functions);
    array_free(&recorder->stored_images);
    array_free(&recorder->announced_loads);
    array_free(&recorder->checked_tags);
    free(recorder->path);
    free(recorder->temporary);
    free(recorder);
}
