#include "host/profile/spaces.h"

#include "host/profile/bounds.h"

struct process *process_of(struct profile *profile, int32_t pid)
{
    struct profile_state *state = profile->state;
    uint64_t *number = map_slot(&state->process_by_pid, (uint32_t)pid);

    if (!*number) {
        array_add(&state->processes)->space.tag = ++state->last_tag;
        *number = state->processes.count;
    }
    return &state->processes.items[*number - 1];
}

uint32_t thread_of(struct profile *profile, int32_t pid, uint32_t tid)
{
    struct profile_state *state = profile->state;
    const struct process *process = process_of(profile, pid);
    const char *name = (const char *)(uintptr_t)map_get(&state->name_by_tid, tid);
    uint64_t *number = map_slot(&state->thread_by_id, map_pair((uint32_t)pid, tid));

    if (!*number || profile->threads[*number - 1].name != name ||
        profile->threads[*number - 1].process_name != process->name) {
        *PROFILE_ADD(profile, threads, thread_count) =
            (struct profile_thread){pid, tid, process->parent, name, process->name};
        *number = profile->thread_count;
    }
    return (uint32_t)*number - 1;
}

struct space *space_of(struct profile *profile, int32_t pid)
{
    return pid == PMCLOG_KERNEL_PID ? &profile->state->kernel : &process_of(profile, pid)->space;
}

/* The first mapping that ends above the address. */
static size_t first_above(const struct space *space, uint64_t address)
{
    return array_count_up_to(&space->mappings, place.end, address);
}

const struct mapping *space_find(const struct space *space, uint64_t address)
{
    size_t index = first_above(space, address);

    return index < space->mappings.count && space->mappings.items[index].place.start <= address
               ? &space->mappings.items[index]
               : NULL;
}

static void insert(struct space *space, size_t index, struct mapping mapping)
{
    array_add(&space->mappings);
    memmove(space->mappings.items + index + 1, space->mappings.items + index,
            (space->mappings.count - 1 - index) * sizeof(mapping));
    space->mappings.items[index] = mapping;
}

/* An image from the agent goes as a whole. FreeBSD's processes can unmap a part. */
void space_unmap(struct profile *profile, int32_t pid, uint64_t start, uint64_t end, uint64_t tsc)
{
    struct space *space = space_of(profile, pid);
    bool whole = current_log(profile)->from_agent;

    space->tag = ++profile->state->last_tag;
    for (size_t index = first_above(space, start);
         start < end && index < space->mappings.count &&
         space->mappings.items[index].place.start < end;) {
        struct mapping *mapping = &space->mappings.items[index], upper = *mapping;

        upper.place.start = end;
        if (!whole && mapping->place.start < start) {
            mapping->place.end = start;
            index++;
        } else {
            profile->loads[mapping->load].unloaded_tsc = tsc;
            memmove(mapping, mapping + 1, (--space->mappings.count - index) * sizeof(*mapping));
        }
        if (!whole && upper.place.end > end)
            insert(space, index++, upper);
    }
}

bool space_has_room(struct profile *profile, int32_t pid)
{
    bool has_images = profile->image_count < PROFILE_MAX_IMAGES;

    if (has_images && space_of(profile, pid)->mappings.count < PROFILE_MAX_MAPPINGS)
        return true;
    note_limit(profile, has_images ? LIMIT_MAPPINGS : LIMIT_IMAGES);
    profile->quality.malformed++;
    return false;
}

void space_map(struct profile *profile, int32_t pid, struct image_mapping place, uint64_t tsc)
{
    uint32_t image = image_id(place.image);

    if (image == profile->image_count) {
        *PROFILE_ADD(profile, images, image_count) =
            (struct profile_image){.name = image_name(place.image),
                                   .path = image_path(place.image),
                                   .symbols = place.image};
        array_add(&profile->state->images);
    }
    if (place.start >= place.end)
        return;
    space_unmap(profile, pid, place.start, place.end, tsc);
    *PROFILE_ADD(profile, loads, load_count) = (struct profile_load){
        image, pid, place.start, place.end, tsc, 0, (uint32_t)profile->log_count - 1};

    struct space *space = space_of(profile, pid);

    insert(space, first_above(space, place.start),
           (struct mapping){place, (uint32_t)profile->load_count - 1});
}

void space_fork(struct profile *profile, int32_t parent, int32_t child)
{
    if (parent == child || parent == PMCLOG_KERNEL_PID || child == PMCLOG_KERNEL_PID)
        return;
    process_of(profile, child);

    const struct process *from = process_of(profile, parent);
    struct process *to = process_of(profile, child);

    to->parent = parent;
    to->name = from->name;
    to->space.tag = ++profile->state->last_tag;
    to->space.mappings.count = 0;
    array_append(&to->space.mappings, from->space.mappings.items, from->space.mappings.count);
}

void spaces_reset(struct profile *profile)
{
    struct profile_state *state = profile->state;

    array_each (process, &state->processes)
        array_free(&process->space.mappings);
    array_free(&state->processes);
    map_free(&state->process_by_pid);
    map_free(&state->thread_by_id);
    map_free(&state->name_by_tid);
    array_free(&state->kernel.mappings);
    state->kernel.tag = ++state->last_tag;
}
