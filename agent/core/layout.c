#include "agent/core/layout.h"

#include "agent/core/bookends.h"

#define GUESSED_TSC_HZ UINT64_C(5000000000)

enum {
    KIB = 1024,
    ALIGNMENT = 64,
    LEAST_FOR_POSTPONING = 100 * KIB, /* what the catalog and a link leave of 128 KiB */
};

struct arena {
    uintptr_t next, end;
    bool ran_out;
};

static size_t room(const struct arena *arena)
{
    return arena->end - arena->next;
}

static void *take(struct arena *arena, size_t size)
{
    void *start = (void *)arena->next;

    size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    arena->ran_out |= size > room(arena);
    if (arena->ran_out)
        return NULL;
    arena->next += size;
    return start;
}

static void *take_zeroed(struct arena *arena, size_t size)
{
    void *start = take(arena, size);

    return start ? __builtin_memset(start, 0, size) : NULL;
}

static uint32_t no_interrupt(void *state)
{
    (void)state;
    return 0;
}

static void no_resume(void *state)
{
    (void)state;
}

static void make_cpus(struct agent *agent, struct arena *arena)
{
    static const struct source_ops no_source = {.interrupt = no_interrupt, .resume = no_resume};
    const struct agent_setup *setup = &agent->setup;
    const size_t each = room(arena) / setup->cpu_count;
    const size_t fixed = sizeof(struct cpu) + setup->machine->cpu_size;
    const uint32_t cache_size =
        power_of_two_within(each > fixed ? (each - fixed) / 2 : 0, 4 * KIB, 256 * KIB);

    /* A quarter, unless the rings are elsewhere and nothing else wants the rest. */
    const size_t queue_room = setup->buffer ? each - fixed - cache_size - 3 * ALIGNMENT : each / 4;
    const uint32_t queue_size =
        each < LEAST_FOR_POSTPONING ? 0 : power_of_two_within(queue_room, 32 * KIB, 2048 * KIB);

    for (uint32_t index = 0; index < setup->cpu_count; index++) {
        void *machine = take_zeroed(arena, setup->machine->cpu_size);
        struct cpu *cpu = agent->cpus[index] = take_zeroed(arena, sizeof *cpu);
        void *cache = take(arena, cache_size), *queue = take(arena, queue_size);

        if (!cpu || arena->ran_out)
            return;
        cpu->agent = agent;
        cpu->machine = machine;
        cpu->index = index;
        cpu->pmu.ops = &no_source;
        cpu->source = &cpu->pmu;
        cpu->log.hold = setup->port->find_images && index == 0 ? HOLD_READY : HOLD_NEVER;
        cpu->log.postponed.memory = queue;
        cpu->log.postponed.size = queue_size;
        unwinder_init(&cpu->log.unwinder, setup->space, cache, cache_size);
    }
}

bool agent_init(struct agent *agent, const struct agent_setup *setup, struct message *why)
{
    const struct link_ops *link = setup->link.ops;
    const uintptr_t start = (uintptr_t)setup->memory;
    struct arena arena = {(start + ALIGNMENT - 1) & ~(uintptr_t)(ALIGNMENT - 1),
                          start + setup->memory_size, !start || setup->memory_size < ALIGNMENT};
    const uint32_t catalog_size = power_of_two_within(setup->memory_size / 16, 2 * KIB, 1024 * KIB);
    const size_t link_size =
        link->least_memory +
        (link->most_extra ? power_of_two_within(setup->memory_size / 8, KIB, link->most_extra) : 0);

    if (!setup->cpu_count || setup->cpu_count > MAX_CPUS)
        return message_add(why, "the agent serves 1 to %u CPUs, not %u", MAX_CPUS,
                           setup->cpu_count);
    __builtin_memset(agent, 0, sizeof *agent);
    agent->setup = *setup;
    agent->tsc_hz = setup->tsc_hz ? setup->tsc_hz : GUESSED_TSC_HZ;
    agent->journal.catalog.bytes = take(&arena, catalog_size);
    agent->journal.catalog.capacity = catalog_size;
    agent->journal.write_bookend = write_bookend;
    agent->journal.context = agent;
    agent->link = take_zeroed(&arena, link_size);
    make_cpus(agent, &arena);

    const uint64_t buffer_size = setup->buffer ? setup->buffer_size : room(&arena);
    const uint64_t needed =
        buffer_plan(&agent->buffer, buffer_size, setup->cpu_count, setup->ring_size);

    if (arena.ran_out || (needed > buffer_size && !setup->buffer))
        return message_add(why, "%lu bytes of memory are too few for %u CPUs", setup->memory_size,
                           setup->cpu_count);
    if (needed > buffer_size)
        return message_add(why, "the shared buffer has %lu bytes, and needs %lu", buffer_size,
                           needed);
    buffer_format(&agent->buffer, setup->buffer ? setup->buffer : (void *)arena.next);
    journal_init(&agent->journal, &agent->buffer);
    each_cpu (cpu, agent)
        samples_init(&cpu->log, &agent->buffer, cpu->index);
    link->open(agent->link, link_size, &setup->link, &agent->buffer, agent->tsc_hz);
    return true;
}
