/* A PMU and a timer that overflow when a test says so. */
#include "tests/unit/agent/rig/fake_machine.h"
#include "tests/unit/agent/rig/races.h"

enum {
    LEAST_PERIOD = 100,
    MOST_PERIOD = 1000000000,
};

static struct fake_source *on_own_cpu(void *state)
{
    struct fake_source *source = state;

    stepper_step();
    if (source->cpu != stepper_actor())
        stepper_fail("CPU %u uses the source of CPU %u", stepper_actor(), source->cpu);
    return source;
}

static void name(const void *state, struct message *text)
{
    (void)state;
    message_add(text, "fake");
}

static bool configure(void *state, struct source_counter *counters, uint32_t count,
                      struct message *why)
{
    struct fake_source *source = state;

    races_access(&source->total, sizeof source->total, ACCESS_WRITE);
    EXPECT(!source->running);
    source->counters = counters;
    source->count = count;
    source->total = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (counters[i].spec->kind == EVENT_SLOTS)
            return message_add(why, "no slots here");
        counters[i].min_period = LEAST_PERIOD;
        counters[i].max_period = MOST_PERIOD;
        counters[i].per_second = counters[i].spec->kind == EVENT_BRANCHES ? 0 : FAKE_TSC_HZ;
    }
    return true;
}

static void share(void *state, bool in_use)
{
    struct fake_source *source = state;

    EXPECT(source->shared != in_use);
    source->shared = in_use;
}

static void start(void *state)
{
    struct fake_source *source = on_own_cpu(state);

    EXPECT(!source->running && source->shared);
    races_access(&source->total, sizeof source->total, ACCESS_WRITE);
    source->running = true;
    stepper_step();
}

static uint32_t interrupt(void *state)
{
    struct fake_source *source = on_own_cpu(state);
    const uint32_t due = source->running ? source->due : 0;

    source->due = 0;
    source->total += due ? source->counters[__builtin_ctz(due)].next_period : 0;
    return due;
}

static void resume(void *state)
{
    const struct fake_source *source = on_own_cpu(state);

    for (uint32_t i = 0; source->running && i < source->count; i++) {
        const struct source_counter *counter = &source->counters[i];

        EXPECT(!counter->sampled ||
               (counter->next_period >= LEAST_PERIOD && counter->next_period <= MOST_PERIOD));
    }
}

static uint64_t read_total(void *state, uint32_t index)
{
    struct fake_source *source = on_own_cpu(state);

    races_access(&source->total, sizeof source->total, ACCESS_READ);
    EXPECT(index < source->count);
    return source->total;
}

static bool stop(void *state)
{
    struct fake_source *source = on_own_cpu(state);

    EXPECT(source->running);
    source->running = false;
    source->due = 0;
    stepper_step();
    return fake.stop_expects_nmi;
}

static void offer(struct cpu_source *offered, struct fake_source *source, unsigned cpu, bool works)
{
    static const struct source_ops ops = {.name = name,
                                          .configure = configure,
                                          .share = share,
                                          .start = start,
                                          .interrupt = interrupt,
                                          .resume = resume,
                                          .read = read_total,
                                          .stop = stop};

    source->cpu = cpu;
    offered->state = source;
    offered->ops = &ops;
    offered->ability = works ? SOURCE_SAMPLES : SOURCE_ABSENT;
    if (!works)
        message_add(&offered->obstacle, "it is missing");
}

void fake_find_sources(struct cpu *cpu)
{
    const unsigned actor = stepper_actor();

    cpu->description.flags = fake.is_pmu_emulated ? CPU_PMU_IS_EMULATED : 0;
    offer(&cpu->pmu, &fake.cpus[actor].pmu, actor,
          !fake.has_no_pmu && fake.cpu_without_pmu != actor + 1);
    offer(&cpu->timer, &fake.cpus[actor].timer, actor, true);
}

struct fake_source *fake_running_source(unsigned cpu)
{
    struct fake_cpu *own = &fake.cpus[cpu];

    return own->pmu.running ? &own->pmu : own->timer.running ? &own->timer : NULL;
}

bool fake_tick(unsigned cpu, uint64_t pc)
{
    struct fake_source *source = fake_running_source(cpu);

    for (uint32_t i = 0; source && i < source->count; i++)
        source->due |= (uint32_t)source->counters[i].sampled << i;
    if (!source || !source->due)
        return false;
    fake.cpus[cpu].pc = pc;
    stepper_raise_nmi(cpu);
    return true;
}
