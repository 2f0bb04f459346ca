#include "agent/machine/machine.h"

#include "agent/core/layout.h"
#include "agent/link/shared.h"
#include "agent/machine/handler.h"
#include "agent/machine/serial.h"
#include "arch/x86_64/nmi.h"
#include "drivers/chipset/nmi_status.h"
#include "drivers/pmu/pmu.h"
#include "drivers/qemu/devices.h"
#include "drivers/timer/timer.h"

enum {
    CR4_SMAP = 1 << 21,
    DELAY_TURNS = 250,
    WARMING_WORK = 1000000,
    WARMING_FRAMES = 64,
    LEAVING_MS = 1000,
};

struct machine_cpu {
    struct nmi_context nmi;
    struct source_platform platform;
    uint64_t pmu[SOURCE_STATE_BYTES / 8], timer[SOURCE_STATE_BYTES / 8];
};

static const struct machine *machine_of(const struct agent *agent)
{
    return (const struct machine *)agent;
}

static uint32_t hardware_id(const struct agent *agent)
{
    struct apic apic;

    return apic_probe(&apic, machine_of(agent)->mmio_offset) ? apic.id : NO_HARDWARE_ID;
}

static void send_nmi(const struct agent *agent, uint32_t destination)
{
    struct apic apic;

    if (apic_probe(&apic, machine_of(agent)->mmio_offset))
        apic_send_nmi(&apic, destination);
}

/* IRETQ turns the protection on again. */
static void allow_user_reads(void)
{
    if (READ_CONTROL(cr4) & CR4_SMAP)
        __asm__ volatile("stac" : : : "memory");
}

static void delay(void)
{
    hw_spin(DELAY_TURNS);
}

/* Analyses the callers now, with hardly a limit, so that the first samples reach the root. */
static __attribute__((noinline)) void warm_unwinder(struct unwinder *unwinder)
{
    uint64_t registers[REGISTER_COUNT] = {0}, frames[WARMING_FRAMES], pc;

    __asm__ volatile("lea 0(%%rip), %0; mov %%rsp, %1; mov %%rbp, %2"
                     : "=r"(pc), "=m"(registers[RSP]), "=m"(registers[RBP]));
    unwinder->work_limit = WARMING_WORK;
    unwind(unwinder, registers, pc, frames, frames + WARMING_FRAMES);
    unwinder->work_limit = UNWIND_SAMPLE_WORK;
}

static bool prepare_cpu(struct cpu *cpu, struct message *why)
{
    const struct machine *machine = machine_of(cpu->agent);
    struct source_platform *platform = &((struct machine_cpu *)cpu->machine)->platform;

    platform->cpu = cpu->index;
    platform->tsc_hz = cpu->agent->tsc_hz;
    platform->mmio_offset = machine->mmio_offset;
    platform->hpet_address = machine->hpet_address;
    if (!apic_probe(&platform->apic, machine->mmio_offset))
        return message_add(why, "the local APIC is disabled");
    warm_unwinder(&cpu->log.unwinder);
    return true;
}

/* A probe may raise NMIs, so they go to that source meanwhile. */
static bool probe(struct cpu *cpu, struct cpu_source *source, const struct source_ops *ops,
                  void *state)
{
    if (source->obstacle.length)
        message_add(&source->obstacle, ", and ");
    source->state = __builtin_memset(state, 0, SOURCE_STATE_BYTES);
    __atomic_store_n(&source->ops, ops, __ATOMIC_SEQ_CST);
    cpu->source = source;
    source->ability =
        ops->probe(state, &((const struct machine_cpu *)cpu->machine)->platform, &source->obstacle);
    return source->ability == SOURCE_SAMPLES;
}

/* Every CPU uses the kind of timer that the first has. */
static void find_sources(struct cpu *cpu)
{
    struct machine_cpu *own = cpu->machine;
    const struct source_ops *first_timer = cpu->index ? cpu->agent->cpus[0]->timer.ops : NULL;

    probe(cpu, &cpu->pmu, &pmu_source, own->pmu);
    cpu->description = *pmu_description(own->pmu);
    if (!probe(cpu, &cpu->timer, first_timer ? first_timer : &hpet_source, own->timer) &&
        !first_timer)
        probe(cpu, &cpu->timer, &pit_source, own->timer);
}

static const struct machine_ops machine_ops = {
    .now = hw_rdtsc,
    .mask_interrupts = hw_interrupts_off,
    .restore_interrupts = hw_interrupts_restore,
    .hardware_id = hardware_id,
    .send_nmi = send_nmi,
    .has_system_error = chipset_has_error,
    .allow_user_reads = allow_user_reads,
    .yield = hw_pause,
    .delay = delay,
    .cpu_size = sizeof(struct machine_cpu),
    .prepare_cpu = prepare_cpu,
    .find_sources = find_sources,
};

uint64_t machine_measure_tsc(const struct machine *machine)
{
    const uint64_t flags = hw_interrupts_off();
    uint64_t hz =
        machine->hpet_address ? hpet_measure_tsc(machine->hpet_address + machine->mmio_offset) : 0;

    if (!hz)
        hz = pit_measure_tsc();
    hw_interrupts_restore(flags);
    return hz;
}

bool machine_choose_link(struct machine *machine, const struct setup_options *options,
                         struct agent_setup *setup, struct message *why)
{
    uint64_t address = options->buffer_address;

    setup->ring_size = options->ring_size;
    setup->link.ops = &shared_link_ops;
    if (options->link == LINK_SERIAL)
        return serial_open(&machine->uart, machine->console, machine->mmio_offset, options, setup,
                           why);
    if (options->link == LINK_FILE)
        return true;
    setup->buffer_size = options->buffer_size;
    if (!address)
        address = find_ivshmem(&setup->buffer_size);
    setup->buffer = address ? (void *)(address + machine->mmio_offset) : NULL;
    return address || options->link == LINK_AUTO ||
           message_add(why,
                       "there is no ivshmem device; give --buffer ADDRESS,BYTES or another link");
}

bool machine_init(struct machine *machine, struct agent_setup *setup, struct message *why)
{
    const struct transport *transport = &setup->link.transport;

    setup->machine = &machine_ops;
    if (agent_init(&machine->agent, setup, why))
        return true;
    if (transport->ops && transport->ops->close)
        transport->ops->close(transport->state);
    return false;
}

bool machine_install_gate(struct cpu *cpu, struct idt_gate *idt_copy, struct message *why)
{
    struct nmi_context *nmi = &((struct machine_cpu *)cpu->machine)->nmi;

    nmi->gate.handler = machine_handle_nmi;
    nmi->gate.context = cpu;
    return nmi_install(nmi, idt_copy, why);
}

void machine_remove_gate(struct cpu *cpu, bool on_that_cpu)
{
    struct nmi_context *nmi = &((struct machine_cpu *)cpu->machine)->nmi;
    const uint64_t start = hw_rdtsc();

    if (on_that_cpu) {
        nmi_remove(nmi);
        return;
    }

    /* It has answered from inside its handler, and may not have left the stack yet. */
    while (nmi_is_in_handler(nmi) && hw_rdtsc() - start < agent_ticks(cpu->agent, LEAVING_MS))
        hw_pause();
    delay();
    nmi_withdraw(nmi);
}
