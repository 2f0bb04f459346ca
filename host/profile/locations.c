/* From addresses to locations, functions and source frames. Each is looked up once. */
#include <inttypes.h>

#include "host/profile/state.h"

/* The symbol file is searched for only when a sample first touches the image. */
static void resolve_image(struct profile *profile, uint32_t id)
{
    struct profile_image *image = &profile->images[id];

    image->has_symbols = image_has_symbols(image->symbols);
    if (profile->state->images.items[id].resolved)
        return;
    profile->state->images.items[id].resolved = true;
    image->symbol_file = image_file(image->symbols);
    image->link_base = image_link_bias(image->symbols);
    image_code_range(image->symbols, &image->code_start, &image->code_end);
}

static uint32_t add_function(struct profile *profile, struct profile_function function)
{
    *PROFILE_ADD(profile, functions, function_count) = function;
    return (uint32_t)profile->function_count - 1;
}

static uint32_t named_function(struct profile *profile, uint32_t image,
                               const struct image_function *found)
{
    struct image_state *known = &profile->state->images.items[image];
    uint64_t *id = map_slot(&known->functions, found->start);

    if (*id && profile->functions[*id].kind == PROFILE_FUNCTION_NAMED)
        return (uint32_t)*id;

    const char *name = symbols_demangle(profile->state->symbols, found->symbol);
    uint64_t *namesake = map_slot(&known->inlined_functions, (uintptr_t)name);
    struct profile_function function = {name, PROFILE_FUNCTION_NAMED, image, found->start,
                                        found->end};

    /* Inlined copies share the entry of the first function of their name. */
    if (*namesake && !profile->functions[*namesake].end) {
        profile->functions[ *id = *namesake] = function;
    } else {
        *id = add_function(profile, function);
        *namesake = *namesake ? *namesake : *id;
    }
    return (uint32_t)*id;
}

static uint32_t nameless_function(struct profile *profile, uint32_t image, uint64_t start,
                                  uint64_t offset)
{
    uint64_t *id = map_slot(&profile->state->images.items[image].functions, start);

    if (!*id) {
        char *name = xasprintf("%s+0x%" PRIx64, profile->images[image].name, start);

        *id = add_function(
            profile, (struct profile_function){intern_copy(&profile->state->strings, name),
                                               PROFILE_FUNCTION_NAMELESS, image, start, start});
        free(name);
    }
    profile->functions[*id].end = MAX(profile->functions[*id].end, offset + 1);
    return (uint32_t)*id;
}

static uint32_t function_at(struct profile *profile, const struct image_mapping *place,
                            uint64_t address, uint64_t caller)
{
    uint32_t image = image_id(place->image);
    struct image_function found;

    resolve_image(profile, image);
    if (image_function(place->image, address - place->slide, &found))
        return named_function(profile, image, &found);
    return nameless_function(profile, image,
                             symbols_guess_start(profile->state->symbols, place, address, caller),
                             address - place->slide);
}

uint32_t locate(struct profile *profile, const struct space *space, uint64_t address,
                uint64_t caller)
{
    struct profile_state *state = profile->state;
    const struct mapping *mapping = space_find(space, address);
    struct profile_location location = {address, PROFILE_NONE, PROFILE_UNKNOWN};

    if (mapping) {
        location.image = image_id(mapping->place.image);
        location.offset -= mapping->place.slide;
    }

    uint64_t *number = map_slot(mapping ? &state->images.items[location.image].locations
                                        : &state->unknown_locations,
                                location.offset);

    if (!*number) {
        if (mapping)
            location.function = function_at(profile, &mapping->place, address, caller);
        *PROFILE_ADD(profile, locations, location_count) = location;
        *number = profile->location_count;

        uint32_t *stand_in = array_slot(&state->stand_ins, location.function);

        *stand_in = *stand_in ? *stand_in : (uint32_t)*number;
        array_add(&state->locations)->stand_in = *stand_in - 1;
    }
    return (uint32_t)*number - 1;
}

static uint32_t inlined_function(struct profile *profile, uint32_t image, const char *name)
{
    uint64_t *id =
        map_slot(&profile->state->images.items[image].inlined_functions, (uintptr_t)name);

    if (!*id)
        *id = add_function(profile,
                           (struct profile_function){name, PROFILE_FUNCTION_NAMED, image, 0, 0});
    return (uint32_t)*id;
}

/* gcc splits a function into "name.part.0" or "name.cold", and describes the part as inlined. */
static bool is_part_of(const char *outer, const char *inlined)
{
    size_t length = strlen(inlined);

    return strncmp(outer, inlined, length) == 0 && outer[length] == '.';
}

static void read_frames(struct profile *profile, uint32_t id)
{
    struct profile_state *state = profile->state;
    struct profile_location location = profile->locations[id];
    struct source_frame found[SOURCE_FRAMES_MAX];
    size_t count = 1, first = state->frames.count;

    found[0] = (struct source_frame){0};
    if (location.image != PROFILE_NONE)
        count =
            image_source_frames(profile->images[location.image].symbols, location.offset, found);
    if (count > 1 && found[count - 2].function &&
        is_part_of(profile->functions[location.function].name, found[count - 2].function))
        count--;
    for (size_t i = 0; !profile->options.no_inline && i + 1 < count; i++) {
        const char *outer =
            i + 2 < count ? found[i + 1].function : profile->functions[location.function].name;

        /* A part that was split off and then inlined again is not a second call. */
        if (found[i].function == outer)
            found[i + 1] =
                (struct source_frame){found[i + 1].function, found[i].file, found[i].line};
        else if (found[i].function)
            array_push(
                &state->frames,
                (struct profile_frame){inlined_function(profile, location.image, found[i].function),
                                       found[i].line, found[i].file});
    }
    array_push(&state->frames, (struct profile_frame){location.function, found[count - 1].line,
                                                      found[count - 1].file});
    state->locations.items[id].first_frame = (uint32_t)first;
    state->locations.items[id].frame_count = (uint32_t)(state->frames.count - first);
}

const struct profile_frame *profile_frames(struct profile *profile, uint32_t location,
                                           size_t *count)
{
    const struct location_state *known = &profile->state->locations.items[location];

    if (!known->frame_count)
        read_frames(profile, location);
    *count = known->frame_count;
    return profile->state->frames.items + known->first_frame;
}

struct profile_frame profile_function_source(struct profile *profile, uint32_t id)
{
    const struct profile_function *function = &profile->functions[id];
    struct source_frame found[SOURCE_FRAMES_MAX];

    if (function->kind != PROFILE_FUNCTION_NAMED || !function->end)
        return (struct profile_frame){.function = id};

    size_t count =
        image_source_frames(profile->images[function->image].symbols, function->start, found);

    return (struct profile_frame){id, found[count - 1].line, found[count - 1].file};
}

size_t profile_stack_functions(struct profile *profile, const struct profile_stack *stack,
                               uint32_t functions[PROFILE_MAX_FRAMES])
{
    bool cut = stack->flags & PROFILE_STACK_CUT;
    size_t total = 0, count;

    for (size_t level = 0; level < stack->depth; level++) {
        if (profile->options.no_inline) {
            functions[total++] = profile->locations[stack->locations[level]].function;
            continue;
        }

        const struct profile_frame *frames =
            profile_frames(profile, stack->locations[level], &count);

        if (total + count >= PROFILE_MAX_FRAMES) {
            cut = true;
            break;
        }
        for (size_t i = 0; i < count; i++)
            functions[total++] = frames[i].function;
    }
    if (cut)
        functions[total++] = PROFILE_CUT;
    return total;
}
