/* What happens in an NMI. It knows no registers, waits for no lock and never faults. */
#include "agent/agent.h"
#include "agent/ring.h"
#include "agent/session.h"

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE       inline __attribute__((always_inline))
#define COLD                __attribute__((noinline, cold))

enum {
    CHORE_MS = 10,
    HOLD_MS = 25, /* two of the port's polls; with interrupts off there is none */
    LATE_NMI_MS = 100,
    READ_MS = 1000,
    RECORDS_PER_NMI = 3,
    SYSTEM_CONTROL_PORT = 0x61,
    SYSTEM_ERRORS = 0xC0,
    CR4_SMAP = 1 << 21,
};

void cpu_release_samples(struct cpu *cpu, uint32_t position)
{
    const uint32_t held = cpu->holding ? cpu->ring->head - cpu->hold_from : 0;

    for (uint32_t at = 0; at < held && at <= cpu->ring_mask;) {
        struct pmclog_header *record = ring_at(cpu, cpu->hold_from + at);

        at += record->length < sizeof *record ? held : record->length;
        __atomic_store_n((uint32_t *)((uintptr_t)record + offsetof(struct pmclog_header, spare)),
                         position, __ATOMIC_RELEASE);
    }
    cpu->stamp = &agent.buffer->journal.head;
    cpu->holding = cpu->may_release = false;
}

/*
 * Publishes a sample at the ring's head, after the calls that the unwinder met on the way. If the
 * walk is to go on later, both records get room to grow.
 */
static COLD void publish_new_code(struct cpu *cpu, struct pmclog_callchain *sample)
{
    static const uint32_t held = SHARED_HELD;
    const struct unwinder *unwinder = &cpu->unwinder;
    const uint32_t grown = sample->cpuflags & UNWIND_RAN_OUT ? postponed_add(cpu, sample) : 0;
    const uint32_t size = unwinder->new_call_count * (uint32_t)sizeof *unwinder->new_calls;
    const uint32_t length = grown ? POSTPONED_CALLS_LENGTH : (uint32_t)extension_length(size);

    sample->cpuflags &= ~(uint32_t)(UNWIND_RAN_OUT | UNWIND_SAW_NEW_CODE);
    if (agent.setup.holds_new_code && !cpu->platform.cpu && !cpu->holding) {
        cpu->hold_from = cpu->ring->head;
        cpu->hold_tsc = sample->header.tsc;
        cpu->stamp = &held;
        cpu->holding = true;
    }
    if (grown || (size && ring_has_room(cpu, length))) {
        struct pmclog_header *calls = &sample->header;

        sample = __builtin_memmove(ring_at(cpu, cpu->ring->head + length), sample, calls->length);
        extension_write(calls, EXTENSION_CALL_TARGET, unwinder->new_calls, size,
                        sample->header.tsc);
        calls->length = (uint16_t)length;
        ring_publish(cpu, calls, length);
    }
    if (grown) {
        __builtin_memset((uint8_t *)sample + sample->header.length, 0,
                         grown - sample->header.length);
        sample->header.length = (uint16_t)grown;
    }
    ring_publish(cpu, &sample->header, sample->header.length);
}

/* Writes the records that must come before the next sample. False if this tick is no sample. */
static COLD bool do_extra_work(struct cpu *cpu, uint32_t index, uint64_t now)
{
    struct pace *pace = &cpu->paces[index];
    struct shared_tally *tally = &cpu->ring->tallies[index];
    const uint32_t owed =
        (uint32_t)(sizeof(struct pmclog_drop) + extension_length(sizeof(struct extension_period)));

    pace->credit += WEIGHT_ONE;
    if (pace->credit < pace->weight)
        return false;
    pace->credit -= pace->weight;
    if (agent.backlog ||
        (!ring_has_room(cpu, owed) && (pace->owes_period || tally->dropped != tally->reported))) {
        tally->taken++;
        tally->dropped++;
        return false;
    }
    if (tally->dropped != tally->reported) {
        struct pmclog_drop *drop = ring_at(cpu, cpu->ring->head);

        shared_make_drop(drop, index, cpu->platform.cpu, tally->dropped - tally->reported, now);
        tally->reported += drop->count;
        ring_publish(cpu, &drop->header, sizeof *drop);
    }
    if (pace->owes_period) {
        const struct extension_period period = {event_pmcid(index), (uint16_t)cpu->platform.cpu,
                                                pace->reason, pace_sample_period(pace)};
        struct pmclog_header *record = ring_at(cpu, cpu->ring->head);

        extension_write(record, EXTENSION_PERIOD, &period, sizeof period, now);
        ring_publish(cpu, record, (uint32_t)extension_length(sizeof period));
        pace->owes_period = false;
    }
    pace->has_extra_work = pace->weight != WEIGHT_ONE;
    return true;
}

static COLD struct unwind_result unwind_user(struct cpu *cpu, const struct nmi_frame *frame,
                                             uint64_t *frames)
{
    struct unwind_result result = {frames + 1, 0};

    *frames = frame->pc;
    if (session.options.user_stacks)
        result = unwind(&cpu->unwinder, frame->registers, frame->pc, frames, frames + cpu->depth);
    /* Other code may be at these addresses later, so the walk cannot be postponed. */
    result.flags = (result.flags & ~(uint32_t)UNWIND_RAN_OUT) | PMCLOG_SAMPLE_USER;
    return result;
}

static ALWAYS_INLINE void take_sample(struct cpu *cpu, uint32_t index,
                                      const struct nmi_frame *frame, uint64_t now)
{
    struct shared_tally *tally = &cpu->ring->tallies[index];

    if (UNLIKELY(cpu->paces[index].has_extra_work) && !do_extra_work(cpu, index, now))
        return;
    tally->taken++;
    if (UNLIKELY(agent.backlog || !ring_has_room(cpu, 0))) {
        tally->dropped++;
        cpu->paces[index].has_extra_work = true;
        return;
    }

    struct pmclog_callchain *sample = ring_at(cpu, cpu->ring->head);
    uint64_t *frames = (uint64_t *)((uintptr_t)sample + sizeof *sample);
    const struct unwind_result stack =
        UNLIKELY(frame->cs & 3)
            ? unwind_user(cpu, frame, frames)
            : unwind(&cpu->unwinder, frame->registers, frame->pc, frames, frames + cpu->depth);
    const uint32_t length = (uint32_t)((uintptr_t)stack.end - (uintptr_t)sample);

    sample->header = pmclog_make_header(PMCLOG_CALLCHAIN, length, now);
    __builtin_memcpy((uint8_t *)sample + offsetof(struct pmclog_callchain, pid), &cpu->who, 8);
    sample->pmcid = event_pmcid(index);
    sample->cpuflags = cpu->cpuflags | stack.flags;
    if (UNLIKELY(stack.flags & UNWIND_SAW_NEW_CODE))
        publish_new_code(cpu, sample);
    else
        ring_publish(cpu, &sample->header, length);
}

static ALWAYS_INLINE void serve_counter(struct cpu *cpu, uint32_t index,
                                        const struct nmi_frame *frame, uint64_t now)
{
    struct pace *pace = &cpu->paces[index];

    take_sample(cpu, index, frame, now);
    if (UNLIKELY(!--pace->ticks_to_review))
        pace_review(pace, &cpu->counters[index], &cpu->load, agent.tsc_hz, now);
    pace_choose_interval(pace, &cpu->counters[index], &cpu->load);
}

static __attribute__((noinline)) void serve_counters(struct cpu *cpu, uint32_t due,
                                                     const struct nmi_frame *frame, uint64_t now)
{
    const bool is_behind = cpu->postponed.end;

    for (uint32_t rest = due & (SOURCE_CLAIMED - 1); rest; rest &= rest - 1)
        serve_counter(cpu, (uint32_t)__builtin_ctz(rest), frame, now);
    if (is_behind)
        postponed_work(cpu, UNWIND_SAMPLE_WORK);
}

/* The chipset's error bits are the only sign of a foreign NMI that came together with ours. */
static bool foreign_nmi_appeared(struct cpu *cpu)
{
    const uint8_t status = hw_in8(SYSTEM_CONTROL_PORT);
    const bool before = cpu->foreign_asserted;

    cpu->foreign_asserted = status != UINT8_MAX && (status & SYSTEM_ERRORS);
    return cpu->foreign_asserted && !before;
}

/* Returns whether a foreign NMI must be passed on. */
static COLD bool do_chores(struct cpu *cpu, uint64_t now)
{
    cpu->chore_tsc = now + agent_ticks(CHORE_MS);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (cpu->may_release)
        cpu_release_samples(cpu, cpu->release_at);
    else if (cpu->holding && now - cpu->hold_tsc > agent_ticks(HOLD_MS))
        cpu_release_samples(cpu, agent.buffer->journal.head);
    if (cpu->source == &cpu->pmu && cpu->active)
        cpu->forgive_tsc = now + agent_ticks(LATE_NMI_MS);
    if (now - cpu->read_tsc > agent_ticks(READ_MS)) {
        cpu->read_tsc = now;
        cpu_obey(cpu, REQUEST_READ);
    }
    if (cpu->leave_tsc && now >= cpu->leave_tsc) {
        cpu->attached = false;
        cpu_obey(cpu, REQUEST_STOP);
    }
    if (cpu->recording)
        agent_serve(0, true);
    return !cpu->platform.cpu && foreign_nmi_appeared(cpu);
}

static COLD void serve_link(struct cpu *cpu, uint64_t now)
{
    const uint32_t weight =
        pace_link_weight(&cpu->load, cpu->paces[0].weight, cpu->ring->head, cpu->ring->tail,
                         cpu->ring_mask + 1, agent.tsc_hz, now);

    for (uint32_t i = 0; cpu->recording && i < session.options.event_count; i++)
        pace_set_weight(&cpu->paces[i], weight);
    agent_serve(RECORDS_PER_NMI * session.options.event_count, false);
}

static COLD void obey_request(struct cpu *cpu)
{
    cpu_obey(cpu, __atomic_load_n(&cpu->request, __ATOMIC_ACQUIRE));
    __atomic_store_n(&cpu->request, REQUEST_NONE, __ATOMIC_RELEASE);
}

/* IRETQ turns the protection on again. */
static COLD void allow_user_reads(void)
{
    if (READ_CONTROL(cr4) & CR4_SMAP)
        __asm__ volatile("stac" : : : "memory");
}

static COLD bool is_late_nmi(struct cpu *cpu, uint64_t now)
{
    cpu->foreign_asserted = false;
    return !foreign_nmi_appeared(cpu) && now < cpu->forgive_tsc;
}

bool nmi_handle(struct nmi_gate *gate, const struct nmi_frame *frame)
{
    struct cpu *cpu = (struct cpu *)((uint8_t *)gate - offsetof(struct cpu, nmi.gate));
    struct cpu_source *source = cpu->source;
    const uint32_t due = source->ops->interrupt(source->state);
    const uint64_t now = hw_rdtsc();
    bool ours = due || is_late_nmi(cpu, now);

    if (UNLIKELY(now >= cpu->chore_tsc) && due && do_chores(cpu, now))
        ours = false;
    if (UNLIKELY(cpu->unwinder.enters_user_mode))
        allow_user_reads();
    if (due == 1 && cpu->recording && !cpu->postponed.end)
        serve_counter(cpu, 0, frame, now);
    else if (cpu->recording)
        serve_counters(cpu, due, frame, now);
    if (UNLIKELY(agent.link))
        serve_link(cpu, now);
    if (UNLIKELY(cpu->request))
        obey_request(cpu);

    const uint64_t spent = hw_rdtsc() - now;

    cpu->load.busy += spent;
    if (UNLIKELY(spent > cpu->load.longest))
        cpu->load.longest = spent;
    source->ops->resume(source->state, due);
    return ours;
}

bool cpu_handle_nmi(struct cpu *cpu, const struct nmi_frame *frame)
{
    return nmi_handle(&cpu->nmi.gate, frame);
}
