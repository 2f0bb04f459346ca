#include "tests/unit/agent/rig/world.h"

#include <string.h>

enum {
    MOST_POLLS = 10000
};

struct world world;
struct agent *const world_agent = &library.machine.agent;

static _Alignas(64) uint8_t memory[WORLD_CPUS * 4 * PMCKIT_CPU_MEMORY];
static deed *deeds[WORLD_CPUS];
static unsigned host_rounds;

static void run_actor(unsigned actor)
{
    if (actor == 0) {
        deeds[0]();
        return;
    }
    for (;; stepper_wait()) {
        if (actor == WORLD_HOST && world_agent->buffer.header && !world.host_is_asleep) {
            host_read();
            host_rounds++;
        } else if (actor != WORLD_HOST && deeds[actor]) {
            deeds[actor]();
            deeds[actor] = NULL;
        }
    }
}

static void before_step(unsigned actor)
{
    if (world.schedule)
        world.schedule(actor);
}

struct pmckit_range world_code(enum fake_code code)
{
    return (struct pmckit_range){fake_code[code], fake_code[code] + FAKE_CODE_BYTES};
}

const char *world_run(deed *script)
{
    static const struct stepper_plan plan = {MOST_ACTORS, run_actor, fake_handle_nmi, before_step};

    races_end();
    memset(&library, 0, sizeof library);
    memset(&fake, 0, sizeof fake);
    memset(&host, 0, sizeof host);
    memset(deeds, 0, sizeof deeds);
    world = (struct world){
        .config = {.memory = memory, .memory_size = sizeof memory, .code = world_code(KERNEL)}};
    deeds[0] = script;
    return stepper_run(&plan);
}

void world_attach(void)
{
    EXPECT(pmckit_attach_cpu((struct pmckit_range){0}) >= 0);
}

void world_boot(const char *options, unsigned attached_cpus)
{
    const struct buffer *buffer = &world_agent->buffer;

    world.config.options = options;
    world.config.cpu_count = world.config.cpu_count ? world.config.cpu_count : WORLD_CPUS;
    world.config.own_nmi_handler = fake.calls_from_own_handler;
    if (!pmckit_init(&world.config))
        stepper_fail("pmckit_init: %s", pmckit_error());
    for (unsigned cpu = 1; cpu < attached_cpus; cpu++)
        world_do_on(cpu, world_attach);

    /* A reader copies records that their CPU may still add to. The host checks what it gets. */
    const uint64_t data = shared_journal_offset(&buffer->geometry);

    races_ignore((uint8_t *)buffer->header + data, shared_buffer_size(&buffer->geometry) - data);
    races_begin(WORLD_CPUS);
}

void world_begin_on(unsigned cpu, deed *what)
{
    EXPECT(cpu && !deeds[cpu]);
    deeds[cpu] = what;
}

void world_join(void)
{
    for (unsigned cpu = 1; cpu < WORLD_CPUS; cpu++) {
        while (deeds[cpu])
            stepper_wait();
    }
}

void world_do_on(unsigned cpu, deed *what)
{
    if (cpu == 0) {
        what();
        return;
    }
    world_begin_on(cpu, what);
    while (deeds[cpu])
        stepper_wait();
}

void world_tick(uint64_t pc)
{
    if (fake_tick(stepper_actor(), pc))
        stepper_step();
}

void world_tick_with_chores(void)
{
    each_cpu (cpu, world_agent) {
        if (cpu->state != CPU_NEW && cpu->hardware_id == stepper_actor())
            cpu->plain_until = cpu->chore_tsc = 0;
    }
    world_tick(fake_pc(KERNEL, IN_KNOWN_CODE));
}

bool world_ask(const char *request)
{
    host_send(request, false);
    for (unsigned polls = 0; !host_has_reply(); polls++) {
        EXPECT(polls < MOST_POLLS);
        pmckit_poll();
        stepper_wait();
    }
    return host.reply.ok;
}

/* The round that is under way may have begun too early. */
void world_drain(void)
{
    world.host_is_asleep = false;
    for (const unsigned first = host_rounds; host_rounds - first < 2;)
        stepper_wait();
}

static void take_foreign_nmi(void)
{
    fake.cpus[stepper_actor()].has_foreign_nmi = true;
    stepper_raise_nmi(stepper_actor());
    stepper_step();
    pmckit_detach_cpu();
}

void world_exit(void)
{
    pmckit_exit(0);
    races_forbid(world.config.memory, world.config.memory_size, "memory that the agent gave back");
    world_join();
    for (unsigned cpu = 0; cpu < WORLD_CPUS; cpu++) {
        const struct fake_cpu *own = &fake.cpus[cpu];

        EXPECT(!fake_running_source(cpu) && !own->pmu.shared && !own->timer.shared);
        world_do_on(cpu, take_foreign_nmi);
        EXPECT(!own->has_gate && own->foreign_nmis_passed_on);
    }
    world_drain();
    EXPECT(!host.is_open && (fake.file_link || !fake.line_is_open));
}
