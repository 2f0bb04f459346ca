#include "agent/postponed.h"

#include "agent/agent.h"
#include "agent/ring.h"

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

uint32_t postponed_add(struct cpu *cpu, const struct pmclog_callchain *sample)
{
    struct postponed *queue = &cpu->postponed;
    const size_t saved_size = unwind_saved_size(&cpu->unwinder);
    const uint32_t count = (sample->header.length - (uint32_t)sizeof *sample) / 8;
    const uint32_t limit = count + SPARE_FRAMES < cpu->depth ? count + SPARE_FRAMES : cpu->depth;
    struct entry *entry = entry_at(queue, queue->end);

    if (!saved_size || sizeof *entry + saved_size > queue->size - queue->end ||
        !ring_has_room(cpu, cpu->ring_mask / 2 + POSTPONED_CALLS_LENGTH))
        return 0;
    *entry = (struct entry){.size = (uint32_t)(sizeof *entry + saved_size),
                            .position = cpu->ring->head,
                            .removals = agent.removals,
                            .call_count = (uint16_t)cpu->unwinder.new_call_count,
                            .frame_count = (uint16_t)count,
                            .frame_limit = limit};
    unwind_save(&cpu->unwinder, (struct saved_walk *)(entry + 1));
    if (!queue->end)
        __atomic_store_n(&cpu->ring->unfinished, entry->position + SHARED_HELD, __ATOMIC_RELEASE);
    queue->end += entry->size;

    /* All the work goes to the oldest walk, or each would undo the other's parked analysis. */
    cpu->unwinder.work_limit = 0;
    return (uint32_t)sizeof *sample + 8 * limit;
}

static void add_calls(const struct cpu *cpu, struct entry *entry)
{
    struct extension_header *record = ring_at(cpu, entry->position);
    struct extension_call_target *calls = (struct extension_call_target *)(record + 1);

    for (uint32_t i = 0; i < cpu->unwinder.new_call_count && entry->call_count < UNWIND_NEW_CALLS;
         i++)
        calls[entry->call_count++] = cpu->unwinder.new_calls[i];
    __atomic_thread_fence(__ATOMIC_RELEASE);
    record->payload_length = entry->call_count * (uint32_t)sizeof *calls;
}

/* Returns whether the walk is over. */
static bool advance(struct cpu *cpu, struct entry *entry)
{
    struct unwinder *unwinder = &cpu->unwinder;
    struct pmclog_callchain *sample = ring_at(cpu, entry->position + POSTPONED_CALLS_LENGTH);
    uint64_t *frames = (uint64_t *)((uintptr_t)sample + sizeof *sample);

    /* The reader has stopped waiting, or the code may no longer be what ran. */
    if (cpu->ring->head - entry->position > ring_unread(cpu) || entry->removals != agent.removals)
        return true;

    const struct unwind_result result =
        unwind_resume(unwinder, (struct saved_walk *)(entry + 1), frames + entry->frame_count,
                      frames + entry->frame_limit);

    unwinder->work_limit = unwinder->work_left;
    entry->frame_count = (uint16_t)(result.end - frames);
    add_calls(cpu, entry);
    if (!(result.flags & PMCLOG_SAMPLE_CUT))
        sample->cpuflags &= ~(uint32_t)PMCLOG_SAMPLE_CUT;
    return !(result.flags & UNWIND_RAN_OUT);
}

static void drop_up_to(struct cpu *cpu, uint32_t offset)
{
    struct postponed *queue = &cpu->postponed;

    queue->first = offset;
    if (queue->first == queue->end)
        queue->first = queue->end = 0;
    __atomic_store_n(&cpu->ring->unfinished,
                     queue->end ? entry_at(queue, offset)->position + SHARED_HELD : 0,
                     __ATOMIC_RELEASE);
    cpu->unwinder.work_limit = queue->end ? 0 : UNWIND_SAMPLE_WORK;
}

void postponed_work(struct cpu *cpu, int32_t work)
{
    const struct postponed *queue = &cpu->postponed;
    uint32_t offset = queue->first;

    cpu->unwinder.work_limit = work;
    while (offset < queue->end && cpu->unwinder.work_limit > 0 &&
           advance(cpu, entry_at(queue, offset)))
        offset += entry_at(queue, offset)->size;
    drop_up_to(cpu, offset);
}

void postponed_finish(struct cpu *cpu)
{
    postponed_work(cpu, POSTPONED_MOST_WORK);
    drop_up_to(cpu, cpu->postponed.end);
}
