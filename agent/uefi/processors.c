#include "agent/uefi/processors.h"

#include "agent/core/agent.h"
#include "agent/core/cpu.h"
#include "agent/machine/machine.h"
#include "agent/uefi/hooks.h"
#include "arch/x86_64/descriptors.h"

/* clang-format off */
#define MP_SERVICES_GUID \
    {0x3FDDA605, 0xA76E, 0x4F46, {0xAD, 0x29, 0x12, 0xF4, 0x53, 0x1B, 0x3D, 0x08}}
/* clang-format on */

enum {
    JOBS = 2 * MAX_CPUS,
    IDT_GATES = 256,
    LARGEST_STACK = 1 << 20,
    SHORTEST_TIMEOUT_US = 50000, /* with less, the firmware's INIT could come before we have left */
};

typedef void(EFIAPI *procedure)(void *argument);

struct mp_services {
    EFI_STATUS(EFIAPI *count)(struct mp_services *self, UINTN *all, UINTN *enabled);
    void *describe;
    EFI_STATUS(EFIAPI *start_all)
    (struct mp_services *self, procedure run, BOOLEAN in_turn, EFI_EVENT done, UINTN timeout_us,
     void *argument, UINTN **failed);
    EFI_STATUS(EFIAPI *start_one)
    (struct mp_services *self, procedure run, UINTN number, EFI_EVENT done, UINTN timeout_us,
     void *argument, BOOLEAN *finished);
    void *switch_boot_processor, *enable;
    EFI_STATUS(EFIAPI *who_am_i)(struct mp_services *self, UINTN *number);
};

struct job {
    procedure run;
    void *argument;
    uint64_t leave_tsc;
};

struct processor {
    struct idt_gate idt[IDT_GATES]; /* the firmware's APs share one */
    struct stack_range stack;
};

static struct agent *agent;
static struct mp_services *services, original;
static struct hook start_all_hook, start_one_hook;
static struct processor *processors;
static UINTN boot_processor;
static struct job jobs[JOBS];
static uint32_t next_job;

uint32_t processors_count(void)
{
    struct mp_services *found = firmware_find_protocol(GUID(MP_SERVICES_GUID));
    UINTN all = 1, enabled;

    if (found)
        found->count(found, &all, &enabled);
    return all < MAX_CPUS ? (uint32_t)all : MAX_CPUS;
}

bool processors_take_nmis(struct cpu *cpu, struct message *why)
{
    return machine_install_gate(cpu, cpu->index ? processors[cpu->index].idt : NULL, why);
}

static EFIAPI void run_on_processor(void *context)
{
    const struct job job = *(const struct job *)context;
    const uint64_t root = (uintptr_t)__builtin_frame_address(0) + 8;
    struct message ignored = {0};
    UINTN index = MAX_CPUS;

    original.who_am_i(services, &index);
    index = index ? index : boot_processor;
    if (index >= agent->setup.cpu_count || (job.leave_tsc && agent_now(agent) >= job.leave_tsc)) {
        job.run(job.argument);
        return;
    }

    struct processor *processor = &processors[index];
    struct cpu *cpu = agent->cpus[index];

    processor->stack =
        (struct stack_range){root > LARGEST_STACK ? root - LARGEST_STACK : 0, root, root + 8};
    cpu->log.unwinder.stack = cpu->log.unwinder.thread_stack = &processor->stack;
    cpu->leave_tsc = job.leave_tsc;
    agent_attach(cpu, &ignored);
    job.run(job.argument);
    agent_detach(cpu);
}

static void wrap(procedure *run, void **argument, UINTN timeout_us)
{
    if (!*run || (timeout_us && timeout_us < SHORTEST_TIMEOUT_US))
        return;

    struct job *job = &jobs[next_job++ % JOBS];
    const uint64_t margin_us = timeout_us / 8 + LEAVING_GRACE_MS * 1000;

    *job = (struct job){
        *run, *argument,
        timeout_us ? agent_now(agent) + agent_ticks(agent, (timeout_us - margin_us) / 1000) : 0};
    *run = run_on_processor;
    *argument = job;
}

static EFIAPI EFI_STATUS start_all(struct mp_services *self, procedure run, BOOLEAN in_turn,
                                   EFI_EVENT done, UINTN timeout_us, void *argument, UINTN **failed)
{
    wrap(&run, &argument, timeout_us);
    return original.start_all(self, run, in_turn, done, timeout_us, argument, failed);
}

static EFIAPI EFI_STATUS start_one(struct mp_services *self, procedure run, UINTN number,
                                   EFI_EVENT done, UINTN timeout_us, void *argument,
                                   BOOLEAN *finished)
{
    wrap(&run, &argument, timeout_us);
    return original.start_one(self, run, number, done, timeout_us, argument, finished);
}

void processors_hook(struct agent *profiler)
{
    agent = profiler;
    if (agent->setup.cpu_count == 1)
        return;
    processors = firmware_allocate(agent->setup.cpu_count * sizeof *processors);
    services = processors ? firmware_find_protocol(GUID(MP_SERVICES_GUID)) : NULL;
    if (!services)
        return;
    original = *services;
    services->who_am_i(services, &boot_processor);
    hook_install(&start_all_hook, (void *)&services->start_all, NULL, (void *)start_all);
    hook_install(&start_one_hook, (void *)&services->start_one, NULL, (void *)start_one);
}

void processors_unhook(void)
{
    hook_remove(&start_all_hook);
    hook_remove(&start_one_hook);
}

void processors_release(void)
{
    hook_release(&start_all_hook);
    hook_release(&start_one_hook);
    if (processors)
        firmware.boot->FreePool(processors);
    processors = NULL;
}
