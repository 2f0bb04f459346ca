#include "agent/baremetal/port.h"

#include "agent/platform.h"
#include "agent/session.h"
#include "agent/threads.h"

#define NO_HPET 1

struct port port;

/* From linker/pmckit.ld, if the program uses it. */
extern const char pmckit_code_start[] __attribute__((weak, visibility("hidden")));
extern const char pmckit_code_end[] __attribute__((weak, visibility("hidden")));

struct message *port_begin_call(void)
{
    port.error = (struct message){0};
    if (!port.ready)
        message_add(&port.error, "pmckit_init has not succeeded");
    return port.ready ? &port.error : NULL;
}

bool port_parse(struct span text, struct session_options *wanted, struct setup_options *setup,
                struct message *why)
{
    struct span extra;

    return agent_options_parse(&text, wanted, setup, why) &&
           (!span_next_word(&text, &extra) ||
            message_add(why, "'%.*s' is not an option", SPAN_ARGS(extra)));
}

struct stack_range port_stack_range(struct pmckit_range stack)
{
    const uint64_t start = ((uintptr_t)stack.start + 7) & ~UINT64_C(7),
                   end = (uintptr_t)stack.end & ~UINT64_C(7);

    return start < end ? (struct stack_range){start, end, end} : (struct stack_range){0};
}

bool port_add_stack(struct pmckit_range stack, struct message *why)
{
    const uint32_t count = port.space.stack_count;

    if (count == PORT_STACKS)
        return message_add(why, "at most %u stacks can be declared outside threads", PORT_STACKS);
    port.stacks[count] = port_stack_range(stack);
    __atomic_store_n(&port.space.stack_count, count + 1, __ATOMIC_RELEASE);
    return true;
}

/* An NMI may read a slot at any time, so its end is set last and cleared first. */
bool port_add_code(struct pmckit_range code, struct message *why)
{
    uint32_t slot = 0;

    while (slot < PORT_IMAGES && port.code[slot].end)
        slot++;
    if (slot == PORT_IMAGES)
        return message_add(why, "at most %u images can be declared at once", PORT_IMAGES);
    port.code[slot].start = (uintptr_t)code.start;
    __atomic_store_n(&port.code[slot].end, (uintptr_t)code.end, __ATOMIC_RELEASE);
    if (slot == port.space.code_count)
        __atomic_store_n(&port.space.code_count, slot + 1, __ATOMIC_RELEASE);
    return true;
}

void port_remove_code(struct pmckit_range code)
{
    for (uint32_t slot = 0; slot < port.space.code_count; slot++) {
        if (port.code[slot].start < (uintptr_t)code.end &&
            (uintptr_t)code.start < port.code[slot].end)
            __atomic_store_n(&port.code[slot].end, 0, __ATOMIC_SEQ_CST);
    }
}

static bool open_agent(const struct pmckit_config *config, const struct setup_options *options,
                       struct message *why)
{
    struct serial_settings serial = {0};
    struct agent_setup setup = {
        .memory = config->memory,
        .memory_size = config->memory_size,
        .cpu_count = config->cpu_count ? config->cpu_count : 1,
        .space = &port.space,
        .mmio_offset = config->mmio_offset,
        .hpet_address = config->hpet_address == NO_HPET ? 0
                        : config->hpet_address          ? config->hpet_address
                                                        : USUAL_HPET_ADDRESS,
    };

    if (options->link == LINK_FILE || options->selftest || options->help)
        return message_add(why, "files, --selftest and --help are for pmckit.efi");
    setup.tsc_hz =
        config->tsc_hz ? config->tsc_hz : measure_tsc(setup.hpet_address, setup.mmio_offset);
    return choose_link(options, &setup, &serial, why) && agent_init(&setup, why);
}

static bool set_up(const struct pmckit_config *config, const struct session_options *wanted,
                   bool idle)
{
    const struct pmckit_range code =
        config->code.start ? config->code
                           : (struct pmckit_range){pmckit_code_start, pmckit_code_end};

    if (code.start == code.end)
        return message_add(&port.error, "config.code is not set, and pmckit.ld is not linked in");
    return pmckit_add_image(code, config->name ? config->name : "kernel") &&
           pmckit_attach_cpu(config->stack) == 0 && (idle || agent_start(wanted, &port.error));
}

bool pmckit_init(const struct pmckit_config *config)
{
    static char from_qemu[2048];
    struct session_options wanted = {0};
    struct setup_options options = {0};
    struct message *why = &port.error;

    if (port.ready)
        return message_add(port_begin_call(), "pmckit_init was called already");
    __builtin_memset(&port, 0, sizeof port);
    port.own_nmi_handler = config->own_nmi_handler;
    port.space = (struct unwind_space){.code = port.code, .stacks = port.stacks};
    threads_forget();

    /* Events that `pmckit run` names take the place of the program's own. */
    const struct span outer = fw_cfg_options(from_qemu, sizeof from_qemu);
    bool parsed =
        port_parse(span_of(config->options ? config->options : ""), &wanted, &options, why);

    if (parsed && outer.length) {
        wanted = (struct session_options){0};
        parsed = port_parse(outer, &wanted, &options, why);
    }
    if (!open_agent(config, &options, why))
        return false;
    port.has_agent = port.ready = true;
    if (parsed && set_up(config, &wanted, options.idle))
        return true;

    const uint64_t flags = agent_lock();

    session_report_failure(why, 1);
    agent_unlock(flags);
    pmckit_exit(1);
    return false;
}

int pmckit_attach_cpu(struct pmckit_range stack)
{
    struct message *why = port_begin_call();

    if (!why)
        return -1;

    const uint64_t flags = agent_lock();
    struct cpu *cpu = cpu_current();

    if (!cpu && port.next_cpu == agent.geometry.cpu_count)
        message_add(why, "config.cpu_count is %u, and that many are attached", port.next_cpu);
    else if (!cpu && port_add_stack(stack, why))
        cpu = agent.cpus[port.next_cpu++];
    agent_unlock(flags);
    if (!cpu || (!cpu->attached &&
                 !cpu_attach(cpu, (struct attachment){.without_gate = port.own_nmi_handler}, why)))
        return -1;
    return (int)cpu->platform.cpu;
}

void pmckit_detach_cpu(void)
{
    struct cpu *cpu = port.has_agent ? cpu_current() : NULL;

    if (cpu)
        cpu_detach(cpu);
}

void pmckit_exit(uint64_t status)
{
    if (!port.ready)
        return;
    agent_shutdown(EXIT_RETURNED, status);
    port.ready = false;
}
