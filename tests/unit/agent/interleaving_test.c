/*
 * The core under every timing that one disturbance can make, and under seeded storms of them. The
 * rig fails a run for any data race, any wait in an NMI, any stray NMI and any flaw in the log.
 */
#include <string.h>

#include "agent/core/upkeep.h"
#include "tests/support/unit.h"
#include "tests/unit/agent/rig/world.h"

enum {
    ATTACHED = 3, /* so the last CPU is an outsider */
    OUTSIDER = 3,
    STORMS = 150,
    DEEDS_IN_A_STORM = 12,
    MOST_FAILED_CALLS = 3, /* whose texts the library keeps at once */
};

#define RUNNING "--per-thread"
#define IDLE    "--idle"
#define LINE    "--serial com1 --raw"

static struct {
    enum {
        MODULE_COMING,
        MODULE_RUNS,
        MODULE_GOING,
    } module;
    bool is_adding, is_asking, is_attached[WORLD_CPUS];
    unsigned starts;
    struct pmckit_thread threads[WORLD_CPUS];
} kernel;

static bool any_source_runs(void)
{
    for (unsigned cpu = 0; cpu < WORLD_CPUS; cpu++) {
        if (fake_running_source(cpu))
            return true;
    }
    return false;
}

/* Things that a CPU does. */

static void tick(void)
{
    world_tick(fake_pc(KERNEL, IN_KNOWN_CODE));
}

static void tick_in_hard_code(void)
{
    world_tick(fake_pc(kernel.module == MODULE_RUNS ? MODULE : KERNEL, IN_HARD_CODE));
}

static void tick_in_module(void)
{
    world_tick(fake_pc(kernel.module == MODULE_RUNS ? MODULE : KERNEL, IN_NEW_CODE));
}

static void tick_in_hidden_code(void)
{
    world_tick(
        fake_pc(stepper_actor() == 0 && fake.has_hidden_code ? HIDDEN : KERNEL, IN_NEW_CODE));
}

static void start(void)
{
    if (kernel.starts++ < MOST_FAILED_CALLS)
        pmckit_start("-e cycles -e instructions --user-stacks --log-switches");
}

static void pause_and_resume(void)
{
    pmckit_pause();
    pmckit_resume();
}

static void read_counts(void)
{
    uint64_t counts[PMCKIT_MAX_EVENTS];

    EXPECT(pmckit_read(counts) <= 2);
}

static void switch_threads(void)
{
    const unsigned cpu = stepper_actor();

    if (cpu == OUTSIDER)
        return;
    pmckit_thread_switch(cpu, &kernel.threads[cpu]);
    pmckit_thread_switch(cpu, NULL);
}

static void mark(void)
{
    pmckit_mark("here");
}

static void add_module(void)
{
    if (kernel.is_adding)
        return;
    kernel.is_adding = true;
    EXPECT(pmckit_add_image(world_code(MODULE), "module"));
    kernel.module = MODULE_RUNS;
}

static bool is_in_module(uint64_t pc)
{
    return pc - fake_pc(MODULE, 0) < FAKE_CODE_BYTES;
}

/* Like a real kernel, it first waits until no CPU is running the module. */
static void remove_module(void)
{
    if (kernel.module != MODULE_RUNS || (fake.has_hidden_code && stepper_actor() != 0))
        return;
    kernel.module = MODULE_GOING;
    for (unsigned cpu = 0; cpu < WORLD_CPUS; cpu++) {
        while (is_in_module(fake.cpus[cpu].pc) || is_in_module(fake.cpus[cpu].pc_in_nmi))
            stepper_wait();
    }
    if (fake.has_hidden_code)
        agent_release_held(world_agent);
    pmckit_remove_image(world_code(MODULE));
    races_forbid(fake_code[MODULE], FAKE_CODE_BYTES, "a module that is gone");
}

static void detach_and_attach(void)
{
    if (stepper_actor() == OUTSIDER && fake.calls_from_own_handler)
        return;
    pmckit_detach_cpu();
    world_attach();
}

static void poll_as_port(void)
{
    if (stepper_actor() == 0)
        agent_poll(world_agent);
}

/* The request is found in an NMI, where one is to be had. */
static void ask(const char *request)
{
    if (kernel.is_asking || world_agent->setup.link.raw)
        return;
    kernel.is_asking = true;
    host_send(request, false);
    world_tick_with_chores();
    for (; !host_has_reply(); stepper_wait())
        pmckit_poll();
    kernel.is_asking = false;
}

static void ask_for_status(void)
{
    ask("status 0");
}

static void ask_to_stop(void)
{
    ask("stop");
}

static void ask_to_restart(void)
{
    ask("stop");
    host.asked_depth = 3;
    ask("start -e instructions --depth 3");
}

static void fail_a_call(void)
{
    const char *option = stepper_actor() ? "--first" : "--second";

    EXPECT(!pmckit_start(option));

    const char *text = pmckit_error();

    races_access(text, 1, ACCESS_READ);
    EXPECT(strstr(text, "'--first'") || strstr(text, "'--second'"));
}

/* These also check what a call promises, so nothing that starts or stops may disturb them. */

static void start_all(void)
{
    EXPECT(pmckit_start(NULL));
    for (unsigned cpu = 0; cpu < ATTACHED; cpu++)
        EXPECT(fake_running_source(cpu));
}

static void pause_all(void)
{
    pmckit_pause();
    EXPECT(!any_source_runs());
    pmckit_resume();
    for (unsigned cpu = 0; cpu < ATTACHED; cpu++)
        EXPECT(fake_running_source(cpu));
}

static void stop_all(void)
{
    pmckit_stop();
    EXPECT(!any_source_runs());
    world_drain();
    EXPECT(host.closed_logs == 1);
}

/* No CPU polls, so the NMIs alone must see it through. */
static void stop_from_an_nmi(void)
{
    host_send("stop", false);
    while (any_source_runs()) {
        world_tick_with_chores();
        stepper_wait();
    }
    while (!host_has_reply())
        stepper_wait();
    world_drain();
    EXPECT(host.reply.ok && !host.reply.running && host.closed_logs == 1);
}

static void set_up(const char *options)
{
    memset(&kernel, 0, sizeof kernel);
    world_boot(options, ATTACHED);
    races_begin(0);
    for (unsigned cpu = 0; cpu < ATTACHED; cpu++)
        pmckit_thread_create(&kernel.threads[cpu], 1, cpu + 1, "t", (struct pmckit_range){0});
    races_begin(WORLD_CPUS);
}

static void finish(void)
{
    world_join();
    for (unsigned cpu = 0; cpu < WORLD_CPUS; cpu++)
        world_do_on(cpu, tick);
    if (fake.has_hidden_code)
        agent_poll_last(world_agent);
    world_exit();
    EXPECT(!host.unnamed);
}

/* A sweep does one deed again and again, and disturbs it one step later each time. */
static struct {
    const char *options;
    unsigned cpu;
    deed *subject;
    unsigned rival_cpu; /* if it is `cpu`, the rival is an NMI there */
    deed *rival;
    bool has_hidden_code, calls_from_own_handler;

    uint32_t step, steps_taken;
} sweep;

static void disturb_once(unsigned actor)
{
    if (actor != sweep.cpu || sweep.steps_taken++ != sweep.step)
        return;
    if (sweep.rival_cpu != actor) {
        world_begin_on(sweep.rival_cpu, sweep.rival);
        stepper_switch_to(sweep.rival_cpu);
    } else {
        sweep.rival();
    }
}

static void do_subject(void)
{
    world.schedule = disturb_once;
    sweep.subject();
    world.schedule = NULL;
}

static void warm_up(void)
{
    tick_in_module();
    tick();
}

static void run_sweep_step(void)
{
    fake.has_hidden_code = sweep.has_hidden_code;
    fake.calls_from_own_handler = sweep.calls_from_own_handler;
    set_up(sweep.options);
    races_begin(0);
    if (sweep.subject != add_module)
        add_module();
    for (unsigned cpu = 0; cpu < ATTACHED; cpu++)
        world_do_on(cpu, warm_up);
    world_do_on(1, tick_in_hard_code);
    if (sweep.has_hidden_code) {
        tick_in_hard_code();
        tick_in_hidden_code();
    }
    races_begin(WORLD_CPUS);
    world_do_on(sweep.cpu, do_subject);
    if (sweep.subject != world_exit)
        finish();
}

static void sweep_with(const char *options, unsigned cpu, deed *subject, unsigned rival_cpu,
                       deed *rival, int line)
{
    sweep.options = options;
    sweep.cpu = cpu;
    sweep.subject = subject;
    sweep.rival_cpu = rival_cpu;
    sweep.rival = rival;
    for (sweep.step = 0;; sweep.step++) {
        sweep.steps_taken = 0;

        const char *fault = world_run(run_sweep_step);

        if (fault)
            fail_msg("the sweep of line %d, at step %u: %s", line, sweep.step, fault);
        if (sweep.steps_taken <= sweep.step)
            break;
    }
    assert_true(sweep.step > 0);
    memset(&sweep, 0, sizeof sweep);
}

#define SWEEP(...) sweep_with(__VA_ARGS__, __LINE__)

static void ask_to_stop_in_this_nmi(void)
{
    host_send("stop", false);
    world_tick_with_chores();
}

TEST(start_with_an_nmi_at_any_step)
{
    SWEEP(IDLE, 0, start_all, 0, tick_in_module);
    SWEEP(IDLE, 0, start_all, 1, read_counts);
    SWEEP(IDLE, 0, start, 1, start);
    SWEEP(IDLE, 0, start, 1, detach_and_attach);
    SWEEP(IDLE, 0, start, 0, ask_to_stop_in_this_nmi);
}

TEST(stop_with_an_nmi_at_any_step)
{
    SWEEP(RUNNING, 0, stop_all, 0, tick_in_hard_code);
    SWEEP(RUNNING, 0, stop_all, 1, tick_in_module);
    SWEEP(RUNNING, 1, tick_in_hard_code, 2, stop_all);
    SWEEP(RUNNING, 1, switch_threads, 2, stop_all);
    SWEEP(RUNNING, 1, detach_and_attach, 2, pmckit_stop);
}

TEST(pause_with_an_nmi_at_any_step)
{
    SWEEP(RUNNING, 0, pause_all, 0, tick);
    SWEEP(RUNNING, 0, pause_all, 1, tick);
    SWEEP(RUNNING, 0, pause_and_resume, 1, ask_to_stop);
    SWEEP(RUNNING, 2, tick, 1, pause_all);
}

TEST(an_nmi_stops_every_cpu_without_waiting)
{
    SWEEP(RUNNING, 0, stop_from_an_nmi, 1, tick);
    SWEEP(RUNNING, 0, stop_from_an_nmi, 1, read_counts);
    SWEEP(RUNNING, 0, stop_from_an_nmi, 1, mark);
    SWEEP(RUNNING, 1, read_counts, 2, stop_from_an_nmi);
    SWEEP(RUNNING, 1, read_counts, 1, ask_to_stop_in_this_nmi);
}

TEST(a_new_session_does_not_race_with_the_last_ones_nmis)
{
    SWEEP(RUNNING, 1, tick, 2, ask_to_restart);
    SWEEP(RUNNING, 1, read_counts, 2, ask_to_restart);
    SWEEP(RUNNING, 1, world_tick_with_chores, 2, ask_to_restart);
    SWEEP(LINE, 1, pmckit_poll, 2, pause_and_resume);
}

TEST(an_unattached_cpu_reaches_all_the_others)
{
    SWEEP(IDLE, OUTSIDER, start_all, 1, tick);
    SWEEP(RUNNING, OUTSIDER, pause_all, 1, tick);
    SWEEP(RUNNING, OUTSIDER, stop_all, 1, tick);
}

TEST(images_change_with_an_nmi_at_any_step)
{
    SWEEP(RUNNING, 0, add_module, 0, tick);
    SWEEP(RUNNING, 0, add_module, 1, tick);
    SWEEP(RUNNING, 1, remove_module, 1, tick);
    SWEEP(RUNNING, 0, remove_module, 1, tick);
    SWEEP(RUNNING, 1, tick, 2, remove_module);
    SWEEP(RUNNING, 1, detach_and_attach, 2, remove_module);
}

TEST(held_samples_follow_their_image)
{
    sweep.has_hidden_code = true;
    SWEEP(RUNNING, 0, poll_as_port, 0, tick_in_hidden_code);
    sweep.has_hidden_code = true;
    SWEEP(RUNNING, 0, poll_as_port, 1, tick);
}

TEST(the_link_is_served_with_an_nmi_at_any_step)
{
    SWEEP(LINE, 0, pmckit_poll, 0, tick);
    SWEEP(LINE, 0, tick, 1, tick);
    SWEEP(LINE, 1, tick, 2, pmckit_stop);
    SWEEP(RUNNING, 0, ask_for_status, 1, tick);
}

TEST(exit_leaves_no_cpu_in_the_agents_memory)
{
    SWEEP(RUNNING, 0, world_exit, 0, tick);
    SWEEP(RUNNING, 0, world_exit, 1, tick);
    sweep.calls_from_own_handler = true;
    SWEEP(RUNNING, 0, world_exit, 1, tick);
}

TEST(calls_that_fail_at_once_each_leave_a_whole_reason)
{
    SWEEP(IDLE, 0, fail_a_call, 1, fail_a_call);
}

/* A storm has every CPU do random things, with NMIs and changes of CPU at random steps. */
static struct {
    uint64_t seed, random;
    uint32_t mean_steps_in_turn;
} storm;

static void disturb_at_random(unsigned actor)
{
    if (actor != WORLD_HOST && !stepper_has_nmi(actor) && !random_below(&storm.random, 200))
        fake_tick(actor, fake_pc(KERNEL, (enum fake_place)random_below(&storm.random, 3)));
    if (!random_below(&storm.random, storm.mean_steps_in_turn))
        stepper_pass();
}

static void do_random_things(void)
{
    static deed *const deeds[] = {
        tick,           tick_in_module, tick_in_hard_code, world_tick_with_chores,
        start,          pmckit_stop,    pause_and_resume,  pmckit_pause,
        pmckit_resume,  read_counts,    switch_threads,    mark,
        add_module,     add_module,     remove_module,     detach_and_attach,
        pmckit_poll,    poll_as_port,   ask_for_status,    ask_to_stop,
        ask_to_restart,
    };

    for (unsigned i = 0; i < DEEDS_IN_A_STORM; i++)
        deeds[random_below(&storm.random, sizeof deeds / sizeof *deeds)]();
}

static void run_storm(void)
{
    static const char *const options[] = {RUNNING, "--interval 1", LINE, "--serial com1"};

    storm.random = storm.seed;
    storm.mean_steps_in_turn = 2u << random_below(&storm.random, 8);
    fake.has_hidden_code = random_below(&storm.random, 2);
    fake.calls_from_own_handler = random_below(&storm.random, 2);
    set_up(options[storm.seed % 4]);
    world.schedule = disturb_at_random;
    for (unsigned cpu = 1; cpu < WORLD_CPUS; cpu++)
        world_begin_on(cpu, do_random_things);
    do_random_things();
    finish();
}

TEST(storms_on_four_cpus)
{
    const char *asked = getenv("STORMS");

    for (storm.seed = 0; storm.seed < (asked ? strtoull(asked, NULL, 10) : STORMS); storm.seed++) {
        const char *fault = world_run(run_storm);

        if (fault)
            fail_msg("storm %lu: %s", storm.seed, fault);
    }
}

RUN_TESTS(CASE(start_with_an_nmi_at_any_step), CASE(stop_with_an_nmi_at_any_step),
          CASE(pause_with_an_nmi_at_any_step), CASE(an_nmi_stops_every_cpu_without_waiting),
          CASE(a_new_session_does_not_race_with_the_last_ones_nmis),
          CASE(an_unattached_cpu_reaches_all_the_others),
          CASE(images_change_with_an_nmi_at_any_step), CASE(held_samples_follow_their_image),
          CASE(the_link_is_served_with_an_nmi_at_any_step),
          CASE(exit_leaves_no_cpu_in_the_agents_memory),
          CASE(calls_that_fail_at_once_each_leave_a_whole_reason), CASE(storms_on_four_cpus))
