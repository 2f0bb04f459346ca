/* The calls of pmckit.h. */
#include "agent/baremetal/port.h"
#include "agent/core/agent.h"
#include "agent/core/cpu.h"
#include "agent/core/images.h"
#include "agent/core/service.h"
#include "agent/core/threads.h"
#include "agent/core/upkeep.h"
#include "drivers/qemu/devices.h"
#include "format/pe.h"

enum {
    KEPT_ERRORS = 4,
    RECORDS_PER_POLL = 256,
    LONGEST_MARK = 128,
    LONGEST_OPTIONS = 2048,
};

_Static_assert(PMCKIT_MAX_EVENTS == MAX_EVENTS, "pmckit.h");
_Static_assert(sizeof(struct thread) == sizeof(struct pmckit_thread), "pmckit.h");

/* From linker/pmckit.ld, if the program uses it. */
extern const char pmckit_code_start[] __attribute__((weak, visibility("hidden")));
extern const char pmckit_code_end[] __attribute__((weak, visibility("hidden")));

static struct agent *const agent = &library.machine.agent;

#define LOCKED(statement)                                                                          \
    do {                                                                                           \
        if (library.ready) {                                                                       \
            const uint64_t flags_ = agent_lock(agent);                                             \
            statement;                                                                             \
            agent_unlock(agent, flags_);                                                           \
        }                                                                                          \
    } while (0)

/* Each failure takes the next slot, so one CPU does not write over a text that another reads. */
static struct message errors[KEPT_ERRORS];
static atomic_uint errors_begun, last_error;

/* Returns `ok`. */
static bool report(bool ok, const struct message *why)
{
    if (!ok) {
        const unsigned slot = ++errors_begun % KEPT_ERRORS;

        errors[slot] = *why;
        last_error = slot;
    }
    return ok;
}

const char *pmckit_error(void)
{
    return errors[atomic_load(&last_error)].text;
}

static bool is_ready(struct message *why)
{
    return library.ready || message_add(why, "pmckit_init has not succeeded");
}

static bool parse(const char *text, struct session_options *wanted, struct setup_options *setup,
                  struct message *why)
{
    __builtin_memset(wanted, 0, sizeof *wanted);
    return agent_options_parse_all(span_of(text ? text : ""), wanted, setup, why);
}

static bool add_image(struct pmckit_range range, const char *name, struct message *why)
{
    const uintptr_t size = (uintptr_t)range.end - (uintptr_t)range.start;
    struct image_record image;
    bool added = false;

    if (!range.start || !size || size > UINT32_MAX)
        return message_add(why, "an image has from 1 byte to 4 GiB");
    if (!pe_describe(&image, range.start, (uint32_t)size, name, NULL)) {
        image_record_from_code(&image, range.start, (uint32_t)size, 0, (uint32_t)size);
        image_record_set_text(&image, name, NULL);
    }
    LOCKED(added = declare_code(&library.declared, range, why));
    if (added)
        agent_add_image(agent, &image);
    return added;
}

static bool add_program(const struct pmckit_config *config, struct message *why)
{
    const struct pmckit_range code =
        config->code.start ? config->code
                           : (struct pmckit_range){pmckit_code_start, pmckit_code_end};

    if (code.start == code.end)
        return message_add(why, "config.code is not set, and pmckit.ld is not linked in");
    return add_image(code, config->name ? config->name : "kernel", why);
}

static bool init(const struct pmckit_config *config, struct message *why)
{
    static char from_qemu[LONGEST_OPTIONS];
    struct session_options wanted;
    struct setup_options options = {0};

    if (library.ready)
        return message_add(why, "pmckit_init was called already");

    /* Events that `pmckit run` names take the place of the program's own. */
    const bool has_more = fw_cfg_options(from_qemu, sizeof from_qemu).length;
    const bool parsed = parse(config->options, &wanted, &options, why) &&
                        (!has_more || parse(from_qemu, &wanted, &options, why));

    /* Even after bad options, so that the log can say what is wrong with them. */
    if (!library_open(config, &options, why))
        return false;
    library.ready = true;
    if (parsed && add_program(config, why) && library_attach(config->stack, why) &&
        (options.idle || agent_start(agent, &wanted, why)))
        return true;
    agent_fail(agent, why, 1);
    pmckit_exit(1);
    return false;
}

bool pmckit_init(const struct pmckit_config *config)
{
    struct message why = {0};

    return report(init(config, &why), &why);
}

int pmckit_attach_cpu(struct pmckit_range stack)
{
    struct message why = {0};
    const struct cpu *cpu = is_ready(&why) ? library_attach(stack, &why) : NULL;

    report(cpu, &why);
    return cpu ? (int)cpu->index : -1;
}

static struct cpu *current_cpu(void)
{
    return library.ready ? cpu_current(agent) : NULL;
}

void pmckit_detach_cpu(void)
{
    struct cpu *cpu = current_cpu();

    if (cpu)
        agent_detach(cpu);
}

void pmckit_exit(uint64_t status)
{
    if (library.ready)
        agent_shut_down(agent, EXIT_RETURNED, status);
    library.ready = false;
}

bool pmckit_start(const char *options)
{
    struct session_options wanted;
    struct message why = {0};

    return report(is_ready(&why) && parse(options, &wanted, NULL, &why) &&
                      agent_start(agent, &wanted, &why),
                  &why);
}

void pmckit_stop(void)
{
    if (library.ready)
        agent_stop(agent, EXIT_STOPPED, 0);
}

void pmckit_pause(void)
{
    if (library.ready)
        agent_pause(agent, true);
}

void pmckit_resume(void)
{
    if (library.ready)
        agent_pause(agent, false);
}

unsigned pmckit_read(uint64_t counts[PMCKIT_MAX_EVENTS])
{
    return library.ready ? agent_read(agent, counts) : 0;
}

void pmckit_poll(void)
{
    if (library.ready)
        agent_serve(agent, RECORDS_PER_POLL);
}

bool pmckit_add_image(struct pmckit_range image, const char *name)
{
    struct message why = {0};

    return report(is_ready(&why) && add_image(image, name, &why), &why);
}

void pmckit_remove_image(struct pmckit_range image)
{
    if (!library.ready)
        return;
    agent_finish_walks(agent);
    LOCKED(undeclare_code(&library.declared, image));
    agent_remove_image(agent, (struct address_range){(uintptr_t)image.start, (uintptr_t)image.end});
}

bool pmckit_add_stack(struct pmckit_range stack)
{
    struct message why = {0};
    bool added = is_ready(&why);

    LOCKED(added = declare_stack(&library.declared, stack, &why));
    return report(added, &why);
}

static void add_mark(enum mark_kind kind, const char *name)
{
    uint8_t payload[sizeof(struct extension_mark) + LONGEST_MARK];
    struct extension_mark *mark = (struct extension_mark *)payload;
    const struct cpu *cpu = current_cpu();

    mark->kind = (uint16_t)kind;
    mark->cpu = (uint16_t)(cpu ? cpu->index : 0);
    span_copy(mark->name, LONGEST_MARK, span_of(name));
    journal_add(&agent->journal, EXTENSION_MARK, payload,
                sizeof *mark + span_of(mark->name).length + 1, agent_now(agent));
}

static void mark(enum mark_kind kind, const char *name)
{
    LOCKED(add_mark(kind, name));
}

void pmckit_mark(const char *name)
{
    mark(MARK_INSTANT, name);
}

void pmckit_begin(const char *name)
{
    mark(MARK_BEGIN, name);
}

void pmckit_end(const char *name)
{
    mark(MARK_END, name);
}

void pmckit_process_create(int32_t pid, int32_t parent, const char *name)
{
    LOCKED(process_create(agent, pid, parent, name));
}

void pmckit_process_exit(int32_t pid)
{
    LOCKED(process_exit(agent, pid));
}

void pmckit_thread_create(struct pmckit_thread *thread, int32_t pid, uint32_t tid, const char *name,
                          struct pmckit_range stack)
{
    *thread = (struct pmckit_thread){0};
    LOCKED(thread_create(agent, (struct thread *)thread, pid, tid, stack_range_of(stack)));
    pmckit_thread_name(thread, name);
}

void pmckit_thread_name(struct pmckit_thread *thread, const char *name)
{
    LOCKED(thread_name(agent, (const struct thread *)thread, name));
}

void pmckit_thread_switch(unsigned cpu, struct pmckit_thread *next)
{
    if (library.ready && cpu < agent->setup.cpu_count)
        agent_switch_thread(agent->cpus[cpu], (struct thread *)next);
}

void pmckit_thread_exit(struct pmckit_thread *thread)
{
    LOCKED(thread_exit(agent, (struct thread *)thread));
}

bool pmckit_handle_nmi(unsigned cpu, const struct pmckit_registers *registers)
{
    return library_handle_nmi(cpu, registers);
}
