#include "agent/baremetal/port.h"

#include "agent/core/agent.h"
#include "agent/core/cpu.h"
#include "agent/core/service.h"
#include "agent/machine/handler.h"

enum {
    NO_HPET = 1
};

struct library library;

static bool install_gate(struct cpu *cpu, struct message *why)
{
    return machine_install_gate(cpu, NULL, why);
}

static bool use_kernels_gate(struct cpu *cpu, struct message *why)
{
    (void)cpu, (void)why;
    library.takes_nmis = true;
    return true;
}

/* The kernel's handler goes on calling us, so at the end those calls must stop short. */
static void leave_kernels_gate(struct cpu *cpu, bool on_that_cpu)
{
    (void)on_that_cpu;
    if (cpu->agent->session.state != SESSION_SHUT)
        return;
    library.takes_nmis = false;
    while (library.nmis_inside)
        cpu->agent->setup.machine->yield();
}

bool library_handle_nmi(unsigned cpu, const struct pmckit_registers *registers)
{
    const struct agent *agent = &library.machine.agent;
    struct nmi_frame frame = {0};

    __builtin_memcpy(&frame, registers, sizeof *registers);
    library.nmis_inside++;

    const bool ours = library.takes_nmis && cpu < agent->setup.cpu_count &&
                      machine_handle_nmi(agent->cpus[cpu], &frame);

    library.nmis_inside--;
    return ours;
}

bool library_open(const struct pmckit_config *config, const struct setup_options *options,
                  struct message *why)
{
    static const struct port_ops own_gate = {install_gate, machine_remove_gate, NULL};
    static const struct port_ops kernels_gate = {use_kernels_gate, leave_kernels_gate, NULL};
    struct machine *machine = &library.machine;
    struct agent_setup setup = {
        .port = config->own_nmi_handler ? &kernels_gate : &own_gate,
        .space = &library.declared.space,
        .memory = config->memory,
        .memory_size = config->memory_size,
        .cpu_count = config->cpu_count ? config->cpu_count : 1,
    };

    if (options->link == LINK_FILE || options->selftest || options->help)
        return message_add(why, "files, --selftest and --help are for pmckit.efi");
    __builtin_memset(&library.declared, 0, sizeof library.declared);
    declared_init(&library.declared);
    library.next_cpu = 0;
    machine->mmio_offset = config->mmio_offset;
    machine->hpet_address = config->hpet_address == NO_HPET ? 0
                            : config->hpet_address          ? config->hpet_address
                                                            : USUAL_HPET_ADDRESS;
    setup.tsc_hz = config->tsc_hz ? config->tsc_hz : machine_measure_tsc(machine);
    return machine_choose_link(machine, options, &setup, why) && machine_init(machine, &setup, why);
}

struct cpu *library_attach(struct pmckit_range stack, struct message *why)
{
    struct agent *agent = &library.machine.agent;
    const uint64_t flags = agent_lock(agent);
    struct cpu *cpu = cpu_current(agent);

    if (!cpu && library.next_cpu == agent->setup.cpu_count)
        message_add(why, "config.cpu_count is %u, and that many are attached", library.next_cpu);
    else if (!cpu && declare_stack(&library.declared, stack, why))
        cpu = agent->cpus[library.next_cpu++];
    agent_unlock(agent, flags);
    return cpu && (cpu_is_attached(cpu) || agent_attach(cpu, why)) ? cpu : NULL;
}
