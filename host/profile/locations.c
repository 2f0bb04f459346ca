#include "host/profile/locations.h"

#include <inttypes.h>

#include "host/profile/spaces.h"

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

        *id = add_function(profile, (struct profile_function){keep_text(profile, name),
                                                              PROFILE_FUNCTION_NAMELESS, image,
                                                              start, start});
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
        array_push(&state->locations,
                   (struct location_state){(uint32_t)state->frames.count, 1, *stand_in - 1});
        array_push(&state->frames, (struct profile_frame){.function = location.function});
    }
    return (uint32_t)*number - 1;
}
