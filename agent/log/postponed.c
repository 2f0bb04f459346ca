#include "agent/log/postponed.h"

enum {
    SPARE_FRAMES = 64
};

/* The saved walk follows it. Nothing is read back from the ring, as others can write there. */
struct entry {
    uint32_t size;
    uint32_t position; /* of its record of calls */
    uint32_t removals;
    uint16_t call_count;
    uint16_t frame_count;
    uint64_t frame_limit;
};

static struct entry *entry_at(const struct postponed *queue, uint32_t offset)
{
    return (struct entry *)(queue->memory + offset);
}

uint32_t postponed_add(struct postponed *queue, const struct pmclog_callchain *sample,
                       uint32_t depth)
{
    struct unwinder *unwinder = queue->unwinder;
    const size_t saved_size = unwind_saved_size(unwinder);
    const uint32_t count = (sample->header.length - (uint32_t)sizeof *sample) / 8;
    const uint32_t limit = count + SPARE_FRAMES < depth ? count + SPARE_FRAMES : depth;
    const size_t size = sizeof(struct entry) + saved_size;
    const bool wraps = !queue->wrap && size >= queue->size - queue->end;
    const uint32_t offset = wraps ? 0 : queue->end;
    const uint32_t room = (wraps || queue->wrap ? queue->first : queue->size) - offset;
    struct entry *entry = entry_at(queue, offset);

    /* Past half of the ring, the reader would not wait for the walk. */
    if (!saved_size || size >= room ||
        !ring_has_room(queue->ring, queue->ring->mask / 2 + POSTPONED_CALLS_LENGTH))
        return 0;
    *entry = (struct entry){.size = (uint32_t)size,
                            .position = ring_head(queue->ring),
                            .removals = queue->removals,
                            .call_count = (uint16_t)unwinder->new_call_count,
                            .frame_count = (uint16_t)count,
                            .frame_limit = limit};
    unwind_save(unwinder, (struct saved_walk *)(entry + 1));
    if (!queue->end)
        ring_set_unfinished(queue->ring, entry->position + SHARED_HELD);
    if (wraps)
        queue->wrap = queue->end;
    queue->end = offset + entry->size;

    /* All the work goes to the oldest walk, or each would undo the other's parked analysis. */
    unwinder->work_limit = 0;
    return (uint32_t)sizeof *sample + 8 * limit;
}

static void add_calls(const struct postponed *queue, struct entry *entry)
{
    const struct unwinder *unwinder = queue->unwinder;
    struct extension_header *record = ring_at(queue->ring, entry->position);
    struct extension_call_target *calls = (struct extension_call_target *)(record + 1);

    for (uint32_t i = 0; i < unwinder->new_call_count && entry->call_count < UNWIND_NEW_CALLS; i++)
        calls[entry->call_count++] = unwinder->new_calls[i];
    __atomic_thread_fence(__ATOMIC_RELEASE);
    record->payload_length = entry->call_count * (uint32_t)sizeof *calls;
}

/* Returns whether the walk is over. */
static bool advance(const struct postponed *queue, struct entry *entry)
{
    struct unwinder *unwinder = queue->unwinder;
    const struct ring *ring = queue->ring;
    struct pmclog_callchain *sample = ring_at(ring, entry->position + POSTPONED_CALLS_LENGTH);
    uint64_t *frames = (uint64_t *)((uintptr_t)sample + sizeof *sample);

    /* The reader has stopped waiting, or the code may no longer be what ran. */
    if (ring_head(ring) - entry->position > ring_unread(ring) || entry->removals != queue->removals)
        return true;

    const struct unwind_result result =
        unwind_resume(unwinder, (struct saved_walk *)(entry + 1), frames + entry->frame_count,
                      frames + entry->frame_limit);

    unwinder->work_limit = unwinder->work_left;
    entry->frame_count = (uint16_t)(result.end - frames);
    add_calls(queue, entry);
    if (!(result.flags & PMCLOG_SAMPLE_CUT))
        sample->cpuflags &= ~(uint32_t)PMCLOG_SAMPLE_CUT;
    return !(result.flags & UNWIND_RAN_OUT);
}

static void drop_up_to(struct postponed *queue, uint32_t offset)
{
    queue->first = offset;
    if (queue->first == queue->end)
        queue->first = queue->end = queue->wrap = 0;
    ring_set_unfinished(queue->ring,
                        queue->end ? entry_at(queue, offset)->position + SHARED_HELD : 0);
    queue->unwinder->work_limit = queue->end ? 0 : UNWIND_SAMPLE_WORK;
}

void postponed_work(struct postponed *queue, int32_t work)
{
    uint32_t offset = queue->first;

    queue->unwinder->work_limit = work;
    while (offset != queue->end && queue->unwinder->work_limit > 0 &&
           advance(queue, entry_at(queue, offset))) {
        offset += entry_at(queue, offset)->size;
        if (offset == queue->wrap)
            offset = queue->wrap = 0;
    }
    drop_up_to(queue, offset);
}

void postponed_give_up(struct postponed *queue)
{
    drop_up_to(queue, queue->end);
}
