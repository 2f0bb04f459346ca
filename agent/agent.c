#include "agent/agent.h"

#include "agent/control.h"
#include "agent/journal.h"
#include "agent/session.h"

#define GUESSED_TSC_HZ UINT64_C(5000000000)

enum {
    KIB = 1024,
    MOST_FLUSH_ROUNDS = 1000,
};

struct agent agent;

struct arena {
    uintptr_t next, end;
};

static size_t room(const struct arena *arena)
{
    return arena->end - arena->next;
}

static void *take(struct arena *arena, size_t size)
{
    void *start = (void *)arena->next;

    size = (size + 63) & ~(size_t)63;
    if (size > room(arena))
        return NULL;
    arena->next += size;
    return start;
}

static void *take_zeroed(struct arena *arena, size_t size)
{
    void *start = take(arena, size);

    return start ? __builtin_memset(start, 0, size) : NULL;
}

/* The greatest power of two that is at most `size`, within limits that are powers of two. */
static uint32_t fit(uint64_t size, uint32_t least, uint32_t most)
{
    while (least < most && least * UINT64_C(2) <= size)
        least *= 2;
    return least;
}

static bool choose_geometry(uint64_t size, struct shared_geometry *geometry)
{
    const struct agent_setup *setup = &agent.setup;

    *geometry = (struct shared_geometry){
        .cpu_count = setup->cpu_count,
        .ring_size = setup->ring_size
                         ? setup->ring_size
                         : fit(size / setup->cpu_count, SHARED_MIN_RING, SHARED_MAX_RING),
        .journal_size = fit(size / 8, SHARED_MIN_RING, 4096 * KIB),
    };
    for (;; geometry->ring_size /= 2) {
        geometry->slack = (uint32_t)sizeof(struct pmclog_callchain) +
                          8 * fit(geometry->ring_size / 64, 64, PMCLOG_MAX_FRAMES);
        if (shared_buffer_size(geometry) <= size)
            return true;
        if (setup->ring_size || geometry->ring_size == SHARED_MIN_RING)
            return false;
    }
}

static void format_buffer(void)
{
    struct shared_header *buffer = agent.buffer;
    const uint32_t boot = buffer->magic == SHARED_MAGIC ? buffer->boot + 1 : 1;

    __atomic_store_n(&buffer->magic, 0, __ATOMIC_SEQ_CST);
    __builtin_memset(buffer, 0, shared_journal_offset(&agent.geometry));
    buffer->version = SHARED_VERSION;
    buffer->boot = boot;
    buffer->geometry = agent.geometry;
    __atomic_store_n(&buffer->magic, SHARED_MAGIC, __ATOMIC_RELEASE);
    shared_reader_open(&agent.reader, buffer, shared_buffer_size(&agent.geometry));
}

static bool make_cpus(struct arena *arena)
{
    const struct agent_setup *setup = &agent.setup;
    const size_t each = room(arena) / setup->cpu_count;
    const uint32_t cache_size =
        fit(each > sizeof(struct cpu) ? (each - sizeof(struct cpu)) / 2 : 0, 4 * KIB, 256 * KIB);
    const uint32_t queue_size = each < 128 * KIB ? 0 : fit(each / 4, 32 * KIB, 1024 * KIB);

    for (uint32_t index = 0; index < setup->cpu_count; index++) {
        struct cpu *cpu = agent.cpus[index] = take_zeroed(arena, sizeof *cpu);
        void *cache = take(arena, cache_size), *queue = take(arena, queue_size);

        if (!cpu || !cache || !queue)
            return false;
        cpu->postponed = (struct postponed){.memory = queue, .size = queue_size};
        unwinder_init(&cpu->unwinder, setup->space, cache, cache_size);
        cpu->platform = (struct source_platform){.cpu = index,
                                                 .tsc_hz = agent.tsc_hz,
                                                 .mmio_offset = setup->mmio_offset,
                                                 .hpet_address = setup->hpet_address};
        cpu->cpuflags = index << PMCLOG_SAMPLE_CPU_SHIFT;
        cpu->who = (uint32_t)PMCLOG_KERNEL_PID;
    }
    return true;
}

static void give_rings(void)
{
    const struct shared_geometry *geometry = &agent.geometry;

    for (uint32_t index = 0; index < geometry->cpu_count; index++) {
        struct cpu *cpu = agent.cpus[index];

        cpu->ring = &agent.buffer->rings[index];
        cpu->ring_data = (uint8_t *)agent.buffer + shared_ring_offset(geometry, index);
        cpu->ring_mask = geometry->ring_size - 1;
        cpu->ring_limit = geometry->ring_size - geometry->slack;
        cpu->stamp = &agent.buffer->journal.head;
    }
}

bool agent_init(const struct agent_setup *setup, struct message *why)
{
    const uintptr_t start = (uintptr_t)setup->memory, end = start + setup->memory_size;
    struct arena arena = {(start + 63) & ~(uintptr_t)63, end};
    const size_t catalog_size = fit(setup->memory_size / 16, 2 * KIB, 1024 * KIB);
    const size_t link_size =
        setup->serial ? SERIAL_MIN_MEMORY + fit(setup->memory_size / 8, KIB, 256 * KIB) : 0;

    if (!setup->cpu_count || setup->cpu_count > MAX_CPUS)
        return message_add(why, "the agent serves 1 to %u CPUs, not %u", MAX_CPUS,
                           setup->cpu_count);
    if (!start || arena.next > end)
        arena.next = end;
    __builtin_memset(&agent, 0, sizeof agent);
    agent.setup = *setup;
    agent.tsc_hz = setup->tsc_hz ? setup->tsc_hz : GUESSED_TSC_HZ;

    void *catalog = take(&arena, catalog_size), *link = take_zeroed(&arena, link_size);
    const bool fits = catalog && link && make_cpus(&arena);
    const uint64_t buffer_size = setup->buffer ? setup->buffer_size : room(&arena);

    if (!fits || (!choose_geometry(buffer_size, &agent.geometry) && !setup->buffer))
        return message_add(why, "%lu bytes of memory are too few for %u CPUs", setup->memory_size,
                           setup->cpu_count);
    if (shared_buffer_size(&agent.geometry) > buffer_size)
        return message_add(why, "the shared buffer has %lu bytes, and needs %lu", buffer_size,
                           shared_buffer_size(&agent.geometry));
    if (setup->serial) {
        setup->serial->tsc_hz = agent.tsc_hz;
        setup->serial->answer = control_answer;
        if (!serial_link_open(link, link_size, setup->serial, why))
            return false;
        agent.link_ops = &serial_link_ops;
        agent.link = link;
    }
    agent.buffer = setup->buffer ? setup->buffer : (void *)arena.next;
    format_buffer();
    give_rings();
    journal_init(catalog, (uint32_t)catalog_size);
    __builtin_memset(&session, 0, sizeof session);
    return true;
}

static bool try_lock(void)
{
    return !__atomic_exchange_n(&agent.locked, true, __ATOMIC_ACQUIRE);
}

uint64_t agent_lock(void)
{
    const uint64_t flags = hw_interrupts_off();

    while (!try_lock())
        hw_pause();
    return flags;
}

void agent_unlock(uint64_t flags)
{
    __atomic_store_n(&agent.locked, false, __ATOMIC_RELEASE);
    hw_interrupts_restore(flags);
}

void agent_serve(uint32_t most_records, bool with_chores)
{
    const uint64_t flags = hw_interrupts_off();

    if (!try_lock()) {
        hw_interrupts_restore(flags);
        return;
    }
    if (with_chores) {
        control_serve_mailbox();
        session_keep_time(hw_rdtsc());
    }
    if (agent.backlog)
        journal_pump();
    if (agent.link)
        agent.link_ops->service(agent.link, &agent.reader, most_records);
    agent_unlock(flags);
}

void agent_flush(void)
{
    const uint64_t flags = agent_lock();

    for (unsigned round = 0; agent.link && round < MOST_FLUSH_ROUNDS; round++) {
        if (!agent.link_ops->flush(agent.link, &agent.reader) || !agent.backlog)
            break;
        journal_pump();
    }

    /* A host that shares the buffer gets a moment to make room for the last records. */
    for (const uint64_t start = hw_rdtsc();
         !agent.link && agent.backlog && hw_rdtsc() - start < agent_ticks(500); hw_spin(1000))
        journal_pump();
    agent_unlock(flags);
}

bool agent_start(const struct session_options *options, struct message *why)
{
    uint64_t flags = agent_lock();
    const bool started = session_start(options, why);

    agent_unlock(flags);
    if (!started)
        return false;
    agent_flush();
    flags = agent_lock();
    session_pause(false);
    agent_unlock(flags);
    return true;
}

void agent_shutdown(enum exit_reason reason, uint64_t status)
{
    const uint64_t flags = agent_lock();
    struct cpu *cpu = cpu_current();

    session_stop(reason, status);
    agent_unlock(flags);
    if (cpu)
        cpu_detach(cpu);
    agent_flush();
    if (agent.link)
        agent.link_ops->close(agent.link);
    agent.link = NULL;
}

void agent_add_image(const struct image_record *image)
{
    const uint64_t flags = agent_lock();

    journal_add(EXTENSION_IMAGE, image, image_record_size(image));
    agent_unlock(flags);
}

void agent_remove_image(uint64_t start, uint64_t end)
{
    const struct pmclog_map_out record = {
        pmclog_make_header(PMCLOG_MAP_OUT, sizeof record, hw_rdtsc()), PMCLOG_KERNEL_PID, 0, start,
        end};
    const uint64_t flags = agent_lock();

    journal_add_record(&record.header);
    agent.removals++;
    agent_unlock(flags);
    for (uint32_t index = 0; index < agent.geometry.cpu_count; index++)
        unwinder_forget(&agent.cpus[index]->unwinder, (struct address_range){start, end});
}

void agent_catch_up(struct cpu *cpu, int32_t work)
{
    if (!cpu || !cpu->postponed.end)
        return;

    const uint64_t flags = agent_lock();
    const bool was_recording = __atomic_exchange_n(&cpu->recording, false, __ATOMIC_SEQ_CST);
    const uint64_t start = hw_rdtsc();

    postponed_work(cpu, work);
    __atomic_fetch_add(&cpu->load.busy, hw_rdtsc() - start, __ATOMIC_RELAXED);
    __atomic_store_n(&cpu->recording, was_recording, __ATOMIC_SEQ_CST);
    agent_unlock(flags);
}

void agent_release_held(void)
{
    struct cpu *cpu = agent.cpus[0];

    if (!cpu->holding || cpu->may_release)
        return;
    cpu->release_at = agent.buffer->journal.head;
    __atomic_store_n(&cpu->may_release, true, __ATOMIC_SEQ_CST);
    __atomic_store_n(&cpu->chore_tsc, 0, __ATOMIC_SEQ_CST);
}
