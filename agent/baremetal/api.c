/* pmckit.h: thin wrappers that take the lock and call the agent. */
#include "agent/baremetal/port.h"
#include "agent/journal.h"
#include "agent/session.h"
#include "agent/threads.h"
#include "format/pe.h"

_Static_assert(PMCKIT_MAX_EVENTS == MAX_EVENTS, "pmckit.h");

#define LOCKED(statement)                                                                          \
    do {                                                                                           \
        if (port.ready) {                                                                          \
            const uint64_t flags_ = agent_lock();                                                  \
            statement;                                                                             \
            agent_unlock(flags_);                                                                  \
        }                                                                                          \
    } while (0)

const char *pmckit_error(void)
{
    return port.error.text;
}

bool pmckit_start(const char *options)
{
    struct session_options parsed = {0};
    struct message *why = port_begin_call();

    return why && port_parse(span_of(options ? options : ""), &parsed, NULL, why) &&
           agent_start(&parsed, why);
}

void pmckit_stop(void)
{
    LOCKED(session_stop(EXIT_STOPPED, 0));
    if (port.ready)
        agent_flush();
}

void pmckit_pause(void)
{
    LOCKED(session_pause(true));
}

void pmckit_resume(void)
{
    LOCKED(session_pause(false));
}

unsigned pmckit_read(uint64_t counts[PMCKIT_MAX_EVENTS])
{
    const uint64_t flags = hw_interrupts_off();
    struct cpu *cpu = !port.ready                     ? NULL
                      : agent.geometry.cpu_count == 1 ? agent.cpus[0]
                                                      : cpu_current();
    const unsigned count = cpu && cpu->configured ? session.options.event_count : 0;

    for (unsigned i = 0; i < count; i++)
        counts[i] = cpu->source->ops->read(cpu->source->state, i);
    hw_interrupts_restore(flags);
    return count;
}

void pmckit_poll(void)
{
    if (port.ready)
        agent_serve(256, true);
}

bool pmckit_add_image(struct pmckit_range range, const char *name)
{
    const uintptr_t size = (uintptr_t)range.end - (uintptr_t)range.start;
    struct message *why = port_begin_call();
    struct image_record image;
    bool added = false;

    if (!why)
        return false;
    if (!range.start || !size || size > UINT32_MAX)
        return message_add(why, "an image has from 1 byte to 4 GiB");
    if (!pe_describe(&image, range.start, (uint32_t)size, name, NULL)) {
        image_record_from_code(&image, range.start, (uint32_t)size, 0, (uint32_t)size);
        image_record_set_text(&image, name, NULL);
    }
    LOCKED(added = port_add_code(range, why));
    if (added)
        agent_add_image(&image);
    return added;
}

void pmckit_remove_image(struct pmckit_range image)
{
    if (!port.ready)
        return;
    agent_catch_up(cpu_current(), POSTPONED_MOST_WORK);
    LOCKED(port_remove_code(image));
    agent_remove_image((uintptr_t)image.start, (uintptr_t)image.end);
}

bool pmckit_add_stack(struct pmckit_range stack)
{
    struct message *why = port_begin_call();
    bool added = false;

    LOCKED(added = port_add_stack(stack, why));
    return added;
}

static void add_mark(enum mark_kind kind, const char *name)
{
    uint8_t payload[sizeof(struct extension_mark) + 128];
    struct extension_mark *mark = (struct extension_mark *)payload;
    const struct cpu *cpu = cpu_current();

    mark->kind = (uint16_t)kind;
    mark->cpu = (uint16_t)(cpu ? cpu->platform.cpu : 0);
    span_copy(mark->name, sizeof payload - sizeof *mark, span_of(name));
    journal_add(EXTENSION_MARK, payload, sizeof *mark + span_of(mark->name).length + 1);
}

void pmckit_mark(const char *name)
{
    LOCKED(add_mark(MARK_INSTANT, name));
}

void pmckit_begin(const char *name)
{
    LOCKED(add_mark(MARK_BEGIN, name));
}

void pmckit_end(const char *name)
{
    LOCKED(add_mark(MARK_END, name));
}

void pmckit_process_create(int32_t pid, int32_t parent, const char *name)
{
    LOCKED(process_create(pid, parent, name));
}

void pmckit_process_exit(int32_t pid)
{
    LOCKED(process_exit(pid));
}

void pmckit_thread_create(struct pmckit_thread *thread, int32_t pid, uint32_t tid, const char *name,
                          struct pmckit_range stack)
{
    *thread = (struct pmckit_thread){0};
    LOCKED(thread_create((struct thread *)thread, pid, tid, port_stack_range(stack)));
    pmckit_thread_name(thread, name);
}

void pmckit_thread_name(struct pmckit_thread *thread, const char *name)
{
    LOCKED(thread_name((const struct thread *)thread, name));
}

void pmckit_thread_switch(unsigned cpu, struct pmckit_thread *next)
{
    if (port.ready && cpu < agent.geometry.cpu_count)
        thread_switch(agent.cpus[cpu], (struct thread *)next);
}

void pmckit_thread_exit(struct pmckit_thread *thread)
{
    LOCKED(thread_exit((struct thread *)thread));
}

bool pmckit_handle_nmi(unsigned cpu, const struct pmckit_registers *registers)
{
    struct nmi_frame frame = {0};

    if (!port.has_agent || cpu >= agent.geometry.cpu_count || !agent.cpus[cpu]->source)
        return false;
    __builtin_memcpy(&frame, registers, sizeof *registers);
    return cpu_handle_nmi(agent.cpus[cpu], &frame);
}
