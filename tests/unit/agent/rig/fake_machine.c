#include "tests/unit/agent/rig/fake_machine.h"

#include <string.h>

#include "agent/baremetal/port.h"
#include "agent/core/images.h"
#include "agent/core/layout.h"
#include "agent/core/upkeep.h"
#include "agent/link/line.h"
#include "agent/link/shared.h"
#include "agent/machine/handler.h"
#include "drivers/qemu/devices.h"
#include "tests/unit/agent/rig/races.h"

enum {
    WAIT_TICKS = FAKE_TSC_HZ / 20000,
    NMI_STACK_BYTES = 64,
};

struct fake_machine fake;
uint8_t fake_wire[FAKE_WIRE_BYTES];
const uint8_t fake_code[FAKE_CODES][FAKE_CODE_BYTES] = {{1}, {2}, {3}};

static struct agent *const agent = &library.machine.agent;

static uint64_t now(void)
{
    stepper_step();
    return ++fake.now;
}

static uint64_t mask_interrupts(void)
{
    return 0;
}

static void restore_interrupts(uint64_t flags)
{
    (void)flags;
}

static uint32_t hardware_id(const struct agent *asking)
{
    (void)asking;
    return stepper_actor();
}

static void send_nmi(const struct agent *sender, uint32_t destination)
{
    (void)sender;
    stepper_step();
    stepper_raise_nmi(destination);
}

static bool has_system_error(void)
{
    return fake.has_system_error;
}

static void allow_user_reads(void)
{
    fake.user_reads_allowed++;
}

static void wait_a_little(void)
{
    fake.now += WAIT_TICKS;
    stepper_wait();
}

static bool prepare_cpu(struct cpu *cpu, struct message *why)
{
    (void)cpu;
    return fake.cpu_without_apic != stepper_actor() + 1 || message_add(why, "it has no APIC");
}

static const struct machine_ops machine_ops = {
    .now = now,
    .mask_interrupts = mask_interrupts,
    .restore_interrupts = restore_interrupts,
    .hardware_id = hardware_id,
    .send_nmi = send_nmi,
    .has_system_error = has_system_error,
    .allow_user_reads = allow_user_reads,
    .yield = wait_a_little,
    .delay = wait_a_little,
    .cpu_size = NMI_STACK_BYTES,
    .prepare_cpu = prepare_cpu,
    .find_sources = fake_find_sources,
};

static size_t write_bytes(void *state, const uint8_t *bytes, size_t size)
{
    (void)state;
    stepper_step();
    EXPECT(fake.line_is_open && fake.sent + size <= sizeof fake_wire);
    EXPECT(!fake.file_link || !stepper_is_in_nmi(stepper_actor()));
    if (fake.disk_is_full || fake.now < fake.line_free_at)
        return 0;
    if (fake.line_bytes_per_ms) {
        size = size < fake.line_bytes_per_ms ? size : fake.line_bytes_per_ms;
        fake.line_free_at = fake.now + size * (FAKE_TSC_HZ / 1000) / fake.line_bytes_per_ms;
    }
    memcpy(fake_wire + fake.sent, bytes, size);
    fake.sent += size;
    return size;
}

static bool read_byte(void *state, uint8_t *byte)
{
    (void)state;
    if (!fake.incoming_size)
        return false;
    *byte = *fake.incoming++;
    fake.incoming_size--;
    return true;
}

static bool has_drained(void *state)
{
    (void)state;
    return fake.now >= fake.line_free_at;
}

static void close_line(void *state)
{
    (void)state;
    EXPECT(fake.line_is_open);
    fake.line_is_open = false;
}

struct span fw_cfg_options(char *text, uint32_t size)
{
    span_copy(text, size, span_of(fake.outer_options ? fake.outer_options : ""));
    return span_of(text);
}

uint64_t machine_measure_tsc(const struct machine *machine)
{
    (void)machine;
    return FAKE_TSC_HZ;
}

bool machine_choose_link(struct machine *machine, const struct setup_options *options,
                         struct agent_setup *setup, struct message *why)
{
    static const struct transport_ops ops = {write_bytes, read_byte, has_drained, close_line};

    (void)machine, (void)why;
    fake.line_is_open = fake.file_link || options->link == LINK_SERIAL;
    setup->ring_size = options->ring_size;
    setup->buffer = (void *)options->buffer_address;
    setup->buffer_size = options->buffer_size;
    setup->link = (struct link_settings){.ops = fake.file_link      ? fake.file_link
                                                : fake.line_is_open ? &line_link_ops
                                                                    : &shared_link_ops,
                                         .transport = {&ops, NULL, 115200, true},
                                         .raw = options->raw};
    return true;
}

static void find_images(struct agent *searcher)
{
    struct image_record image;

    if (!fake.hidden_code_is_announced) {
        fake.hidden_code_is_announced = true;
        image_record_from_code(&image, fake_code[HIDDEN], FAKE_CODE_BYTES, 0, FAKE_CODE_BYTES);
        image_record_set_text(&image, "hidden", NULL);
        agent_add_image(searcher, &image);
    }
    agent_release_held(searcher);
}

bool machine_init(struct machine *machine, struct agent_setup *setup, struct message *why)
{
    static struct port_ops port;

    port = *setup->port;
    port.find_images = fake.has_hidden_code ? find_images : NULL;
    setup->port = &port;
    setup->machine = &machine_ops;
    return agent_init(&machine->agent, setup, why);
}

bool machine_install_gate(struct cpu *cpu, struct idt_gate *idt_copy, struct message *why)
{
    (void)cpu, (void)idt_copy, (void)why;
    return fake.cpus[stepper_actor()].has_gate = true;
}

void machine_remove_gate(struct cpu *cpu, bool on_that_cpu)
{
    if (cpu->state == CPU_NEW)
        return;
    EXPECT(on_that_cpu == (cpu->hardware_id == stepper_actor()));
    while (!on_that_cpu && stepper_has_nmi(cpu->hardware_id))
        stepper_wait();
    fake.cpus[cpu->hardware_id].has_gate = false;
}

/* CPUs are numbered as they attach, which is not always in the order of the actors. */
static struct cpu *cpu_of(unsigned actor)
{
    each_cpu (cpu, agent) {
        if (cpu->pmu.state == &fake.cpus[actor].pmu)
            return cpu;
    }
    stepper_fail("actor %u is no CPU", actor);
}

static bool enter_handler(unsigned actor, uint64_t pc)
{
    const uint16_t cs = fake.cpus[actor].in_user_mode ? 0x2B : 0x8;

    if (fake.calls_from_own_handler)
        return pmckit_handle_nmi(actor, &(struct pmckit_registers){.rip = pc, .cs = cs});
    if (!fake.cpus[actor].has_gate)
        return false;

    struct cpu *cpu = cpu_of(actor);

    races_access(cpu->machine, NMI_STACK_BYTES, ACCESS_WRITE);

    const bool ours = machine_handle_nmi(cpu, &(struct nmi_frame){.pc = pc, .cs = cs});

    races_access(cpu->machine, NMI_STACK_BYTES, ACCESS_READ);
    return ours;
}

void fake_handle_nmi(unsigned actor)
{
    struct fake_cpu *cpu = &fake.cpus[actor];
    const bool is_foreign = cpu->has_foreign_nmi;

    cpu->pc_in_nmi = cpu->pc ? cpu->pc : fake_pc(KERNEL, IN_KNOWN_CODE);
    cpu->pc = 0;
    cpu->has_foreign_nmi = false;
    if (!enter_handler(actor, cpu->pc_in_nmi)) {
        if (!is_foreign)
            stepper_fail("an NMI of the agent's reaches the kernel on CPU %u", actor);
        cpu->foreign_nmis_passed_on++;
    }
    cpu->pc_in_nmi = 0;
}
