#include "host/profile/frames.h"

#include "host/profile/state.h"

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

void profile_read_sources(struct profile *profile)
{
    while (profile->state->sources_read < profile->location_count)
        read_frames(profile, profile->state->sources_read++);
}

const struct profile_frame *profile_frames(const struct profile *profile, uint32_t location,
                                           size_t *count)
{
    const struct location_state *known = &profile->state->locations.items[location];

    *count = known->frame_count;
    return profile->state->frames.items + known->first_frame;
}

struct profile_frame profile_function_source(const struct profile *profile, uint32_t id)
{
    const struct profile_function *function = &profile->functions[id];
    struct source_frame found[SOURCE_FRAMES_MAX];

    if (function->kind != PROFILE_FUNCTION_NAMED || !function->end)
        return (struct profile_frame){.function = id};

    size_t count =
        image_source_frames(profile->images[function->image].symbols, function->start, found);

    return (struct profile_frame){id, found[count - 1].line, found[count - 1].file};
}

size_t profile_stack_functions(const struct profile *profile, const struct profile_stack *stack,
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
