#include "agent/cpu.h"

#include "agent/agent.h"
#include "agent/session.h"

enum {
    LATE_NMI_MS = 100,
    REQUEST_TIMEOUT_MS = 1000,
    BRIEF_LINGER_PER_SECOND = 10000,
};

static struct message obstacles[2];

const char *cpu_source_obstacle(enum sample_source kind)
{
    return obstacles[kind == SOURCE_TIMER].text;
}

static void expect_late_nmi(struct cpu *cpu)
{
    cpu->forgive_tsc = hw_rdtsc() + agent_ticks(LATE_NMI_MS);
}

static bool probe_source(struct cpu *cpu, struct cpu_source *source, const struct source_ops *ops)
{
    struct message scratch = {0};
    struct message *why = cpu->platform.cpu ? &scratch : &obstacles[ops->kind == SOURCE_TIMER];

    if (why->length)
        message_add(why, ", and ");
    __builtin_memset(source->state, 0, sizeof source->state);
    source->ops = ops;
    __atomic_store_n(&cpu->source, source, __ATOMIC_SEQ_CST);
    source->ability = ops->probe(source->state, &cpu->platform, why);
    return source->ability == SOURCE_SAMPLES;
}

static void probe(struct cpu *cpu)
{
    const struct source_ops *first_timer = cpu->platform.cpu ? agent.cpus[0]->timer.ops : NULL;

    if (!cpu->platform.cpu)
        __builtin_memset(obstacles, 0, sizeof obstacles);
    expect_late_nmi(cpu);
    probe_source(cpu, &cpu->pmu, &pmu_source);
    if (!probe_source(cpu, &cpu->timer, first_timer ? first_timer : &hpet_source) && !first_timer)
        probe_source(cpu, &cpu->timer, &pit_source);
    cpu->probed = true;
}

/* Analyses the callers now, with no limit, so that the first samples reach the root. */
static __attribute__((noinline)) void warm_unwinder(struct cpu *cpu)
{
    uint64_t registers[REGISTER_COUNT] = {0}, frames[64], pc;

    __asm__ volatile("lea 0(%%rip), %0; mov %%rsp, %1; mov %%rbp, %2"
                     : "=r"(pc), "=m"(registers[RSP]), "=m"(registers[RBP]));
    cpu->unwinder.work_limit = 100 * UNWIND_SAMPLE_WORK;
    unwind(&cpu->unwinder, registers, pc, frames, frames + sizeof frames / sizeof *frames);
    cpu->unwinder.work_limit = UNWIND_SAMPLE_WORK;
}

bool cpu_attach(struct cpu *cpu, struct attachment attachment, struct message *why)
{
    if (!apic_probe(&cpu->platform.apic, agent.setup.mmio_offset))
        return message_add(why, "the local APIC is disabled");
    if (!cpu->probed) {
        cpu->pmu.ops = &pmu_source;
        cpu->source = &cpu->pmu;
    }

    /* An INIT ended its last visit. */
    cpu_obey(cpu, REQUEST_STOP);
    warm_unwinder(cpu);

    const uint64_t flags = agent_lock();

    cpu->attached = attachment.without_gate || nmi_install(&cpu->nmi, attachment.idt_copy, why);
    if (cpu->attached && !cpu->probed)
        probe(cpu);
    if (cpu->attached)
        session_admit(cpu);
    agent_unlock(flags);
    return cpu->attached;
}

void cpu_detach(struct cpu *cpu)
{
    uint64_t flags = agent_lock();

    cpu_obey(cpu, REQUEST_STOP);
    cpu->attached = false;
    agent_unlock(flags);

    const uint64_t linger =
        cpu->must_linger ? agent_ticks(LATE_NMI_MS) : agent.tsc_hz / BRIEF_LINGER_PER_SECOND;

    for (const uint64_t start = hw_rdtsc(); hw_rdtsc() - start < linger;)
        hw_spin(100);
    cpu->must_linger = false;
    flags = agent_lock();
    nmi_remove(&cpu->nmi);
    agent_unlock(flags);
}

static void read_counts(struct cpu *cpu)
{
    for (uint32_t i = 0; cpu->configured && i < session.options.event_count; i++)
        cpu->counts[i] = cpu->source->ops->read(cpu->source->state, i);
}

static void start(struct cpu *cpu)
{
    const uint64_t now = hw_rdtsc();

    for (uint32_t i = 0; i < session.options.event_count; i++) {
        cpu->paces[i].reviewed_tsc = now;
        cpu->paces[i].reviewed_busy = cpu->load.busy;
    }
    cpu->chore_tsc = 0;
    cpu->active = cpu->recording = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    cpu->source->ops->start(cpu->source->state);
}

static void stop(struct cpu *cpu)
{
    cpu->recording = false;
    expect_late_nmi(cpu);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    cpu->must_linger = cpu->source->ops->stop(cpu->source->state);
    expect_late_nmi(cpu);
    read_counts(cpu);
    postponed_finish(cpu);
    cpu_release_samples(cpu, cpu->may_release ? cpu->release_at : agent.buffer->journal.head);
}

void cpu_obey(struct cpu *cpu, enum cpu_request request)
{
    if (request == REQUEST_START && cpu->configured && !cpu->active)
        start(cpu);
    else if (request == REQUEST_STOP && __atomic_exchange_n(&cpu->active, false, __ATOMIC_SEQ_CST))
        stop(cpu);
    else if (request == REQUEST_READ)
        read_counts(cpu);
}

struct cpu *cpu_current(void)
{
    struct apic apic;

    if (!apic_probe(&apic, agent.setup.mmio_offset))
        return NULL;
    for (uint32_t index = 0; index < agent.geometry.cpu_count; index++) {
        if (agent.cpus[index]->probed && agent.cpus[index]->platform.apic.id == apic.id)
            return agent.cpus[index];
    }
    return NULL;
}

static void ask(const struct cpu *self, struct cpu *cpu, enum cpu_request request)
{
    const uint64_t start = hw_rdtsc();

    cpu->forgive_tsc = start + agent_ticks(REQUEST_TIMEOUT_MS);
    __atomic_store_n(&cpu->request, request, __ATOMIC_SEQ_CST);
    apic_send_nmi(&self->platform.apic, cpu->platform.apic.id);
    while (__atomic_load_n(&cpu->request, __ATOMIC_ACQUIRE) &&
           hw_rdtsc() - start < agent_ticks(REQUEST_TIMEOUT_MS))
        hw_pause();
    expect_late_nmi(cpu);

    /* A CPU that does not answer was reset, or is stuck in an NMI. */
    if (__atomic_exchange_n(&cpu->request, REQUEST_NONE, __ATOMIC_SEQ_CST)) {
        cpu->attached = cpu->recording = false;
        __atomic_store_n(&cpu->ring->unfinished, 0, __ATOMIC_RELEASE);
    }
}

void cpus_request(enum cpu_request request)
{
    struct cpu *self = cpu_current();

    /* This CPU stops first and starts last, so that it does not measure its own waiting. */
    if (self && self->attached && request != REQUEST_START)
        cpu_obey(self, request);
    for (uint32_t index = 0; self && index < agent.geometry.cpu_count; index++) {
        if (agent.cpus[index] != self && agent.cpus[index]->attached)
            ask(self, agent.cpus[index], request);
    }
    if (self && self->attached && request == REQUEST_START)
        cpu_obey(self, request);
}
