/* What the core does, one case at a time. interleaving_test.c has its timing. */
#include <stdio.h>
#include <string.h>

#include "agent/core/agent.h"
#include "agent/core/upkeep.h"
#include "agent/link/file.h"
#include "tests/support/unit.h"
#include "tests/unit/agent/rig/world.h"

#define MS(count) ((count) * (uint64_t)(FAKE_TSC_HZ / 1000))

#define SCRIPT(name)                                                                               \
    static void name##_script(void);                                                               \
    TEST(name)                                                                                     \
    {                                                                                              \
        const char *fault = world_run(name##_script);                                              \
                                                                                                   \
        if (fault)                                                                                 \
            fail_msg("%s", fault);                                                                 \
    }                                                                                              \
    static void name##_script(void)

static void tick(void)
{
    world_tick(fake_pc(KERNEL, IN_KNOWN_CODE));
}

/* Lets the first counter run out so often, for events that come every `ticks_per_event`. */
static void run(unsigned overflows, uint64_t ticks_per_event)
{
    while (overflows--) {
        const struct fake_source *source = fake_running_source(stepper_actor());

        fake.now += source ? source->counters->next_period * ticks_per_event : MS(1);
        tick();
        stepper_wait();
    }
}

static void stop_and_read(void)
{
    pmckit_stop();
    world_drain();
    EXPECT(!host.is_open);
}

static bool says(const char *text, const char *part)
{
    return strstr(text, part);
}

SCRIPT(cycles_keep_one_period_and_ticks_fall_anywhere_in_it)
{
    unsigned in_tenth[10] = {0};

    world_boot(NULL, 1);
    for (unsigned i = 0; i < 1000; i++) {
        run(1, 1);
        in_tenth[fake.cpus[0].pmu.total % MS(1) / (MS(1) / 10)]++;
    }
    stop_and_read();
    EXPECT(!host.extensions[EXTENSION_PERIOD] && host.accounts[0][0].period == MS(1));
    EXPECT(host.accounts[0][0].samples == 1000);
    EXPECT(host.accounts[0][0].final_count - MS(999) < MS(2));
    for (unsigned i = 0; i < 10; i++)
        EXPECT(in_tenth[i] > 60 && in_tenth[i] < 140);
}

SCRIPT(a_rare_event_is_brought_to_the_frequency)
{
    world_boot("-e branches -F 100", 1);
    run(300, 500);
    stop_and_read();

    const struct host_account *account = &host.accounts[0][0];

    EXPECT(account->period > 17000 && account->period < 23000);
    EXPECT(account->weight > account->final_count * 98 / 100);
    EXPECT(account->weight < account->final_count * 102 / 100);
}

SCRIPT(a_handler_that_starves_the_target_is_throttled_and_then_restored)
{
    world_boot("-n 1000000", 1);
    fake.walk_ticks = MS(3);
    run(600, 1);
    EXPECT(host.accounts[0][0].period == 4000000 && host.period_reasons[PERIOD_THROTTLED] == 2);
    fake.walk_ticks = 0;
    run(400, 1);
    stop_and_read();
    EXPECT(host.accounts[0][0].period == 1000000 && host.period_reasons[PERIOD_RESTORED]);
}

SCRIPT(a_full_ring_drops_samples_and_counts_them)
{
    world_boot("--ring 1024", 1);
    world.host_is_asleep = true;
    run(100, 1);
    world_drain();
    run(2, 1);
    world.host_is_asleep = true;
    run(100, 1);
    world.host_is_asleep = false;
    stop_and_read();
    EXPECT(host.records[PMCLOG_DROP] == 2 && host.accounts[0][0].dropped > 150);
    EXPECT(host.accounts[0][0].samples + host.accounts[0][0].dropped == 202);
}

static void mark_often(unsigned count)
{
    while (count--)
        pmckit_mark("a mark whose name is long enough to fill the journal soon");
}

SCRIPT(no_sample_overtakes_a_full_journal_and_lost_marks_are_reported)
{
    world_boot(NULL, 2);
    races_begin(0);
    world_do_on(1, tick);
    world.host_is_asleep = true;
    mark_often(3000);
    world_do_on(1, tick);
    world.host_is_asleep = false;
    stop_and_read();
    EXPECT(host.accounts[1][0].samples == 1 && host.accounts[1][0].dropped == 1);
    EXPECT(says(host.last_message.text, "found no room"));
    EXPECT(strtoul(host.last_message.text, NULL, 10) + host.extensions[EXTENSION_MARK] == 3000);
}

SCRIPT(a_slow_line_thins_the_samples_and_keeps_the_total)
{
    fake.line_bytes_per_ms = 10;
    world_boot("--serial com1 --raw --ring 16384", 1);
    run(3000, 1);
    stop_and_read();

    const struct host_account *account = &host.accounts[0][0];

    EXPECT(host.period_reasons[PERIOD_LINK] && !account->dropped && account->samples < 1000);
    EXPECT(account->weight > MS(2950) && account->weight < MS(3030));
}

SCRIPT(a_dead_line_holds_up_a_stop_for_half_a_second)
{
    world_boot("--serial com1", 1);
    fake.disk_is_full = true;

    const uint64_t before = fake.now;

    pmckit_stop();
    EXPECT(fake.now - before > MS(400) && fake.now - before < MS(600));
}

SCRIPT(a_request_that_comes_twice_on_a_line_is_carried_out_once)
{
    world_boot("--serial com1 --idle", 2);
    EXPECT(world_ask("start -s instructions"));
    host_send("start -s instructions", true);
    for (; !host_has_reply(); stepper_wait())
        pmckit_poll();
    EXPECT(host.reply.ok && host.reply.running && !strcmp(host.reply.text, "instructions\n"));
    EXPECT(!world_ask("start") && says(host.reply.text, "running already"));
    world_exit();
}

SCRIPT(a_file_is_written_when_the_buffer_fills_and_at_the_end)
{
    fake.file_link = &file_link_ops;
    world_boot("--ring 8192", 1);
    run(10, 1);
    agent_store(world_agent, false);
    EXPECT(!fake.sent);
    run(60, 1);
    agent_store(world_agent, false);
    world_drain();
    EXPECT(host.accounts[0][0].samples == 70);
    run(5, 1);
    pmckit_stop();
    agent_store(world_agent, true);
    world_drain();
    EXPECT(!host.is_open && host.accounts[0][0].samples == 75);
}

SCRIPT(the_session_ends_on_time_and_logs_its_counts_on_the_way)
{
    world_boot("--duration 105 --interval 10", 3);
    while (fake_running_source(0))
        run(1, 1);
    world_drain();
    world_drain();

    const struct session *session = &world_agent->session;

    EXPECT(!host.is_open && host.exit.reason == EXIT_DURATION);
    EXPECT(session->end_tsc - session->start_tsc - MS(105) < MS(3));
    EXPECT(host.extensions[EXTENSION_COUNTS] == 10 * WORLD_CPUS + 3);
}

SCRIPT(a_cpu_that_does_not_answer_is_given_up_once_and_comes_back)
{
    world_boot(NULL, 3);
    world_do_on(1, tick);
    stepper_freeze(1, true);
    races_begin(0);
    stop_and_read();
    EXPECT(fake.now > MS(1000) && fake.now < MS(1200));
    EXPECT(pmckit_start(NULL));
    world_drain();
    EXPECT(fake.now < MS(1200) &&
           !strcmp(host.last_message.text, "CPU 1 is left out: the CPU does not answer"));
    stepper_freeze(1, false);
    stop_and_read();
    EXPECT(!fake_running_source(1) && pmckit_start(NULL) && fake_running_source(1));
    world_exit();
}

static void run_to_the_deadline(void)
{
    world_agent->cpus[1]->leave_tsc = fake.now + MS(70);
    run(68, 1);
    EXPECT(fake_running_source(1) || fake.now >= world_agent->cpus[1]->leave_tsc);
    run(4, 1);
    EXPECT(!fake_running_source(1));
    world_agent->cpus[1]->leave_tsc = 0;
}

SCRIPT(a_cpu_leaves_by_itself_at_its_deadline_and_can_come_back)
{
    world_boot(NULL, 2);
    world_do_on(1, run_to_the_deadline);
    world_do_on(1, world_attach);
    EXPECT(fake_running_source(1));
    fake.stop_expects_nmi = true;

    const uint64_t before = fake.now;

    world_exit();
    EXPECT(fake.now - before >= MS(100));
}

SCRIPT(the_poll_sends_off_a_cpu_that_has_no_tick_before_its_deadline)
{
    world_boot("-s instructions", 2);
    world_agent->cpus[1]->leave_tsc = fake.now + MS(70);
    fake.now += MS(60);
    agent_poll(world_agent);
    EXPECT(fake_running_source(1));
    fake.now += MS(20);
    agent_poll(world_agent);
    EXPECT(!fake_running_source(1) && world_agent->cpus[1]->state == CPU_DETACHED);
    world_exit();
}

SCRIPT(a_cpu_that_may_have_been_reset_is_sent_no_nmi)
{
    world_boot("-s instructions", 2);
    world_agent->cpus[1]->leave_tsc = fake.now + MS(70);
    stepper_freeze(1, true);
    races_begin(0);
    fake.now += MS(100);
    agent_poll(world_agent);
    stop_and_read();
    stepper_freeze(1, false);
    EXPECT(!stepper_has_nmi(1));
}

SCRIPT(a_late_reader_gets_a_new_log_with_the_images_and_periods)
{
    world_boot(NULL, 1);
    EXPECT(pmckit_add_image(world_code(MODULE), "module"));
    run(3, 1);
    world_drain();
    host_rejoin();
    run(110, 1);
    stop_and_read();
    EXPECT(host.is_repeated && host.has_code[KERNEL] && host.has_code[MODULE]);
    EXPECT(host.extensions[EXTENSION_PERIOD] == 1 && host.accounts[0][0].samples >= 9);
}

SCRIPT(postponed_walks_end_whole_unless_their_code_goes)
{
    world_boot(NULL, 2);
    EXPECT(pmckit_add_image(world_code(MODULE), "module"));
    world_tick(fake_pc(KERNEL, IN_HARD_CODE));
    run(1, 1);
    world_drain();
    EXPECT(!host.accounts[0][0].samples);
    run(2, 1);
    world_drain();
    EXPECT(host.accounts[0][0].samples == 4 && !host.cut);
    world_tick(fake_pc(MODULE, IN_HARD_CODE));
    fake_tick(1, fake_pc(MODULE, IN_HARD_CODE));
    stepper_wait();
    pmckit_remove_image(world_code(MODULE));
    world_exit();
    EXPECT(host.cut == 1 && !host.unnamed && host.extensions[EXTENSION_CALL_TARGET] == 3);
}

static void go_round_a_queue_of(uint32_t size)
{
    struct postponed *queue = &world_agent->cpus[0]->log.postponed;
    const unsigned cut_before = host.cut;
    unsigned wrapped = 0;

    queue->size = size;
    memset(queue->memory + size, 0xA5, 512);
    world_tick(fake_pc(KERNEL, IN_HARD_CODE));

    /* A hard walk needs three more NMIs, so at this pace the queue neither grows nor empties. */
    for (unsigned i = 0; i < 20; i++) {
        world_tick(fake_pc(KERNEL, IN_HARD_CODE));
        wrapped += queue->wrap != 0;
        run(2, 1);
        EXPECT(queue->end);
    }
    run(12, 1);
    world_drain();
    EXPECT(wrapped >= 3 && !queue->end && host.cut == cut_before);

    /* Three walks come for each that ends, so those that find it full stay cut. */
    for (unsigned i = 0; i < 30; i++)
        world_tick(fake_pc(KERNEL, IN_HARD_CODE));
    run(20, 1);
    world_drain();
    EXPECT(!queue->end && host.cut - cut_before >= 15 && host.cut - cut_before <= 20);
    for (unsigned i = 0; i < 512; i++)
        EXPECT(queue->memory[size + i] == 0xA5);
}

SCRIPT(the_queue_of_walks_wraps_and_stays_within_its_memory)
{
    world_boot(NULL, 1);
    world_tick(fake_pc(KERNEL, IN_HARD_CODE));

    const uint32_t entry = world_agent->cpus[0]->log.postponed.end;
    unsigned rounds = 0;

    run(3, 1);
    for (uint32_t size = 5 * entry; size <= 6 * entry; size += 8, rounds++)
        go_round_a_queue_of(size);
    world_exit();
    EXPECT(host.accounts[0][0].samples == 4 + rounds * (1 + 60 + 12 + 30 + 20));
}

SCRIPT(with_128_kib_for_each_cpu_walks_can_be_postponed)
{
    world.host_is_asleep = true;
    for (unsigned cpus = 1; cpus < 8; cpus++) {
        for (size_t serial = 0; serial < 2; serial++) {
            world.config.options = serial ? "--idle --serial com1" : "--idle";
            world.config.cpu_count = cpus;
            world.config.memory_size = cpus * 128 * 1024 + serial * PMCKIT_SERIAL_MEMORY;
            EXPECT(pmckit_init(&world.config) && world_agent->cpus[0]->log.postponed.size);
            pmckit_exit(0);
        }
    }
}

SCRIPT(held_samples_wait_for_the_port_but_not_for_ever)
{
    fake.has_hidden_code = true;
    world_boot(NULL, 1);
    world_tick(fake_pc(KERNEL, IN_NEW_CODE));
    run(20, 1);
    EXPECT(!host.accounts[0][0].samples);
    run(10, 1);
    EXPECT(host.accounts[0][0].samples >= 30);
    world_tick(fake_pc(HIDDEN, IN_NEW_CODE));
    agent_poll_last(world_agent);
    run(1, 1);
    world_exit();
    EXPECT(host.accounts[0][0].samples == 32 && !host.unnamed);
}

static void raise_foreign_nmi(void)
{
    fake.cpus[0].has_foreign_nmi = true;
    stepper_raise_nmi(0);
    stepper_step();
}

SCRIPT(foreign_nmis_are_passed_on_even_with_one_of_ours)
{
    world_boot("-e time", 1);
    run(200, 1);
    raise_foreign_nmi();
    EXPECT(fake.cpus[0].foreign_nmis_passed_on == 1);
    fake.has_system_error = fake.cpus[0].has_foreign_nmi = true;
    world_tick_with_chores();
    world_tick_with_chores();
    EXPECT(fake.cpus[0].foreign_nmis_passed_on == 2);
}

SCRIPT(user_stacks_are_read_only_on_request_and_depth_is_kept)
{
    fake.cpus[0].in_user_mode = true;
    world_boot(NULL, 1);
    run(3, 1);
    stop_and_read();
    EXPECT(host.in_user_mode == 3 && host.most_frames == 1 && !fake.user_reads_allowed);
    host.asked_depth = 4;
    EXPECT(pmckit_start("--user-stacks --depth 4"));
    run(3, 1);
    stop_and_read();
    EXPECT(host.in_user_mode == 6 && host.most_frames == 4 && fake.user_reads_allowed == 3);
}

SCRIPT(threads_are_charged_what_their_cpu_counted)
{
    struct pmckit_thread threads[3];
    uint64_t counts[PMCKIT_MAX_EVENTS];

    world_boot("--log-switches", 1);
    pmckit_process_create(2, 1, "process");
    for (uint32_t i = 0; i < 3; i++) {
        pmckit_thread_create(&threads[i], 2, 10 + i, "thread", (struct pmckit_range){0});
        pmckit_thread_switch(0, &threads[i]);
        pmckit_begin("work");
        run(5, 1);
        pmckit_end("work");
    }
    pmckit_thread_exit(&threads[1]);
    pmckit_thread_exit(&threads[1]);
    pmckit_process_exit(2);
    stop_and_read();
    EXPECT(pmckit_read(counts) == 1 && counts[0] == fake.cpus[0].pmu.total);
    EXPECT(host.thread_counts == counts[0] && host.last_tid == 12);
    EXPECT(host.records[PMCLOG_SWITCH] == 3 && host.records[PMCLOG_THREAD_EXIT] == 1);
    EXPECT(host.records[PMCLOG_FORK] == 1 && host.records[PMCLOG_SYSTEM_EXIT] == 1);
}

SCRIPT(a_refused_start_says_why_and_keeps_the_last_counts)
{
    static const char *const refusals[][2] = {
        {"-e slots", "no slots here"},
        {"-n 5", "the period of cycles must be from 100 to 1000000000"},
        {"--source timer -e time", "the emulated PMU needs the timer"},
        {"-e nonsense", "'nonsense'"},
        {"-e cycles,cycles,cycles,cycles,cycles,cycles,cycles,cycles,cycles", "too many events"},
        {"--source sundial", "'sundial' is not a value that --source takes"},
        {"--seed 1 --depth", "--depth needs a value"},
        {"--raw", "there is no option '--raw' here"},
        {"-F 10 word", "'word' is not an option"},
    };
    uint64_t counts[PMCKIT_MAX_EVENTS];

    fake.is_pmu_emulated = true;
    world_boot(NULL, 1);
    run(4, 1);
    stop_and_read();
    for (size_t i = 0; i < sizeof refusals / sizeof *refusals; i++)
        EXPECT(!pmckit_start(refusals[i][0]) && says(pmckit_error(), refusals[i][1]));
    EXPECT(pmckit_read(counts) == 1 && counts[0] == host.accounts[0][0].final_count && counts[0]);
    EXPECT(!world_ask("stop") && !world_ask("status 4") && !world_ask("reboot"));
    EXPECT(world_ask("STATUS 0") && host.reply.counts[0] == counts[0]);
}

SCRIPT(without_a_pmu_the_default_is_time_and_a_named_event_is_refused)
{
    struct control_reply reply;

    fake.has_no_pmu = true;
    world_boot("--idle", 1);
    agent_ask(world_agent, span_of("start -e cycles"), &reply);
    EXPECT(!strcmp(reply.text,
                   "cannot sample cycles: it is missing; this target can sample only time"));
    EXPECT(agent_can_start(world_agent, &(struct session_options){0}, &(struct message){0}));
    agent_ask(world_agent, span_of("start"), &reply);
    EXPECT(reply.ok && !strcmp(reply.text, "time\n") && fake.cpus[0].timer.running);
}

static void attach_in_vain(void)
{
    EXPECT(pmckit_attach_cpu((struct pmckit_range){0}) == -1);
}

SCRIPT(a_cpu_that_cannot_take_part_is_named)
{
    fake.cpu_without_pmu = 1 + 1;
    fake.cpu_without_apic = 2 + 1;
    world.config.cpu_count = 3;
    world_boot(NULL, 2);
    world_do_on(2, attach_in_vain);
    EXPECT(says(pmckit_error(), "it has no APIC"));
    world_do_on(3, attach_in_vain);
    EXPECT(says(pmckit_error(), "config.cpu_count is 3"));
    world_exit();
    EXPECT(!strcmp(host.last_message.text, "CPU 1 is left out: cannot sample cycles: it is "
                                           "missing; this target can sample only time"));
    EXPECT(host.extensions[EXTENSION_TOTALS] == 1);
}

static void expect_refusal(const char *options, const char *reason)
{
    world.config.options = options;
    EXPECT(!pmckit_init(&world.config) && says(pmckit_error(), reason));
}

SCRIPT(a_failed_init_says_why_to_the_kernel_and_to_the_host)
{
    static _Alignas(64) uint8_t buffer[64 * 1024];
    char options[128];

    EXPECT(!pmckit_start(NULL) && says(pmckit_error(), "pmckit_init has not succeeded"));
    expect_refusal("--link file", "are for pmckit.efi");
    expect_refusal("--baud 9600 --help -o log", "are for pmckit.efi");
    snprintf(options, sizeof options, "--buffer %p,4096", (void *)buffer);
    expect_refusal(options, "the shared buffer has 4096 bytes");
    expect_refusal("--ring 1073741824", "bytes of memory are too few");
    world.config.cpu_count = MAX_CPUS + 1;
    expect_refusal(NULL, "1 to 256 CPUs");
    world.config.cpu_count = MAX_CPUS;
    expect_refusal(NULL, "too few for 256 CPUs");
    world.config.cpu_count = 1;
    world.host_is_asleep = true;
    fake.outer_options = "-F 0";
    snprintf(options, sizeof options, "--buffer %p,%zu", (void *)buffer, sizeof buffer);
    expect_refusal(options, "'0' is not a value that -F takes");
    world_drain();
    EXPECT(host.exit.reason == EXIT_AGENT_ERROR && says(host.last_message.text, "-F takes"));
}

RUN_TESTS(CASE(cycles_keep_one_period_and_ticks_fall_anywhere_in_it),
          CASE(a_rare_event_is_brought_to_the_frequency),
          CASE(a_handler_that_starves_the_target_is_throttled_and_then_restored),
          CASE(a_full_ring_drops_samples_and_counts_them),
          CASE(no_sample_overtakes_a_full_journal_and_lost_marks_are_reported),
          CASE(a_slow_line_thins_the_samples_and_keeps_the_total),
          CASE(a_dead_line_holds_up_a_stop_for_half_a_second),
          CASE(a_request_that_comes_twice_on_a_line_is_carried_out_once),
          CASE(a_file_is_written_when_the_buffer_fills_and_at_the_end),
          CASE(the_session_ends_on_time_and_logs_its_counts_on_the_way),
          CASE(a_cpu_that_does_not_answer_is_given_up_once_and_comes_back),
          CASE(a_cpu_leaves_by_itself_at_its_deadline_and_can_come_back),
          CASE(the_poll_sends_off_a_cpu_that_has_no_tick_before_its_deadline),
          CASE(a_cpu_that_may_have_been_reset_is_sent_no_nmi),
          CASE(a_late_reader_gets_a_new_log_with_the_images_and_periods),
          CASE(postponed_walks_end_whole_unless_their_code_goes),
          CASE(the_queue_of_walks_wraps_and_stays_within_its_memory),
          CASE(with_128_kib_for_each_cpu_walks_can_be_postponed),
          CASE(held_samples_wait_for_the_port_but_not_for_ever),
          CASE(foreign_nmis_are_passed_on_even_with_one_of_ours),
          CASE(user_stacks_are_read_only_on_request_and_depth_is_kept),
          CASE(threads_are_charged_what_their_cpu_counted),
          CASE(a_refused_start_says_why_and_keeps_the_last_counts),
          CASE(without_a_pmu_the_default_is_time_and_a_named_event_is_refused),
          CASE(a_cpu_that_cannot_take_part_is_named),
          CASE(a_failed_init_says_why_to_the_kernel_and_to_the_host))
