/* The shipped PMU driver against the model: every profile, every hostile switch, seeded timing. */
#include <stdio.h>

#include "drivers/pmu/pmu.h"
#include "tests/support/unit.h"

enum {
    PERIOD = 20000,
    HANDLER_WORK = 300,
    WORK = 100 * PERIOD,
    NMI_STORM = 1000000,
};

struct vpmu_machine machine;

static struct {
    uint64_t state[SOURCE_STATE_BYTES / 8];
    struct source_platform platform;
    struct event_spec specs[MAX_EVENTS];
    struct source_counter counters[MAX_EVENTS];
    uint64_t samples[MAX_EVENTS], nmis;
    struct message why;
    char name[128];
} rig;

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("%s: %s %s", rig.name, #condition, rig.why.text);                             \
    } while (0)

static void on_nmi(void *context)
{
    const uint32_t due = pmu_source.interrupt(rig.state);

    (void)context;
    CHECK(++rig.nmis < NMI_STORM);
    for (unsigned i = 0; i < MAX_EVENTS; i++)
        rig.samples[i] += due >> i & 1;
    vpmu_machine_run(&machine, HANDLER_WORK);
    vpmu_machine_serve_foreign(&machine);
    pmu_source.resume(rig.state);
}

static enum source_ability boot(const struct vpmu_profile *profile, uint32_t switches,
                                uint64_t seed)
{
    memset(&rig, 0, sizeof(rig));
    snprintf(rig.name, sizeof(rig.name), "%s, switches 0x%x, seed %lu", profile->name, switches,
             seed);
    vpmu_machine_reset(&machine, &(struct vpmu_config){profile, switches, seed},
                       (unsigned)seed % 2);
    machine.nmi_handler = on_nmi;
    machine.foreign_every = 3 * PERIOD;
    rig.platform.tsc_hz = 1000000000;
    CHECK(apic_probe(&rig.platform.apic, 0));
    return pmu_source.probe(rig.state, &rig.platform, &rig.why);
}

static void boot_named(const char *name)
{
    struct vpmu_config config;

    assert_null(vpmu_config_parse(&config, name));
    CHECK(boot(config.profile, config.switches, 0) == SOURCE_SAMPLES);
}

/* Blank-separated; those that start with + are only counted. */
static bool configure(const char *events)
{
    uint32_t count = 0;

    for (; *events; events += strspn(events, " "), count++) {
        const bool sampled = *events != '+';
        const size_t length = strcspn(events += !sampled, " ");

        assert_int_equal(event_spec_parse(&rig.specs[count], events, length), EVENT_OK);
        rig.counters[count] = (struct source_counter){
            .spec = &rig.specs[count], .sampled = sampled, .next_period = PERIOD};
        rig.samples[count] = 0;
        events += length;
    }
    return pmu_source.configure(rig.state, rig.counters, count, &rig.why);
}

static void stop_and_check(void)
{
    pmu_source.stop(rig.state);
    vpmu_machine_run(&machine, 3 * PERIOD);

    const char *fault = vpmu_machine_check_released(&machine);

    if (fault)
        fail_msg("%s: %s", rig.name, fault);
}

/* Counts are never short. They may hold the driver's own instructions. */
static void check_event(uint32_t index, uint64_t rate, uint64_t least_percent)
{
    const uint64_t count = pmu_source.read(rig.state, index),
                   expected = WORK * rate / VPMU_RATE_UNIT;

    CHECK(count >= expected && count <= expected + expected / 8);
    if (rig.counters[index].sampled)
        CHECK(rig.samples[index] <= count / PERIOD + 2 &&
              rig.samples[index] * 100 >= count / PERIOD * least_percent);
}

static void run_session(const char *events, const uint64_t *rates, uint32_t count)
{
    uint64_t last = 0;

    CHECK(configure(events));
    pmu_source.start(rig.state);
    for (int part = 0; part < 10; part++) {
        vpmu_machine_run(&machine, WORK / 10);

        const uint64_t now = pmu_source.read(rig.state, 0);

        CHECK(now > last);
        last = now;
    }
    stop_and_check();
    for (uint32_t i = 0; i < count; i++)
        check_event(i, rates[i], machine.pmu.config.switches & VPMU_LONG_SKID ? 70 : 97);
}

static void run_sessions(const struct vpmu_profile *profile, uint32_t switches, uint64_t seed)
{
    const enum source_ability ability = boot(profile, switches, seed);
    const struct cpu_description *cpu = pmu_description(rig.state);

    if ((profile->traits & VPMU_TRAIT_NO_PMU) || (switches & VPMU_SWITCHES_BROKEN)) {
        const bool counts = !(profile->traits & VPMU_TRAIT_NO_PMU) &&
                            (switches & VPMU_SWITCHES_BROKEN) == VPMU_NEVER_INTERRUPTS;

        CHECK(ability == (counts ? SOURCE_COUNTS_ONLY : SOURCE_ABSENT) && rig.why.length);
        if (counts)
            run_session("+instructions", (const uint64_t[]){256}, 1);
        stop_and_check();
        return;
    }
    CHECK(ability == SOURCE_SAMPLES);
    run_session("instructions", (const uint64_t[]){256}, 1);
    run_session("+branches", (const uint64_t[]){48}, 1);
    if (__builtin_popcountll(cpu->counters & ~cpu->taken) >= 2) {
        run_session("cycles +instructions", (const uint64_t[]){384, 256}, 2);
        run_session("instructions instructions:k", (const uint64_t[]){256, 256}, 2);
    }
}

TEST(every_profile_with_each_switch)
{
    for (size_t i = 0; i < vpmu_profile_count; i++) {
        for (uint32_t bit = 0; bit <= VPMU_SWITCH_COUNT; bit++) {
            for (uint64_t seed = 0; seed < 2; seed++)
                run_sessions(&vpmu_profiles[i], 1u << bit & ((1u << VPMU_SWITCH_COUNT) - 1), seed);
        }
    }
}

TEST(every_profile_with_switches_combined)
{
    uint64_t seed = 1;

    for (size_t i = 0; i < vpmu_profile_count * 40; i++) {
        const uint32_t switches = (uint32_t)random_below(&seed, 1u << VPMU_SWITCH_COUNT) &
                                  ~(uint32_t)VPMU_SWITCHES_BROKEN;

        run_sessions(&vpmu_profiles[i % vpmu_profile_count], switches, i);
    }
}

TEST(an_overflow_at_every_step_of_stop)
{
    static const char *const names[] = {"skylake,late-nmi", "zen2,late-nmi", "zen4,skid",
                                        "yonah,skid", "kvm,twin-nmi,skid"};

    for (size_t i = 0; i < ARRAY_SIZE(names) * 2; i++) {
        boot_named(names[i / 2]);
        for (uint64_t early = 0; early < 600; early += 3) {
            CHECK(configure(i % 2 ? "instructions" : "instructions instructions:k"));
            pmu_source.start(rig.state);
            vpmu_machine_run(&machine, PERIOD - early);
            stop_and_check();
        }
    }
}

static void check_accesses(const char *name, const char *events, uint64_t most)
{
    boot_named(name);
    CHECK(configure(events));
    pmu_source.start(rig.state);
    machine.handler_accesses = 0;
    vpmu_machine_run(&machine, WORK);
    assert_int_equal(machine.handler_accesses, most * rig.samples[0]);
    stop_and_check();
}

TEST(accesses_for_each_sample)
{
    check_accesses("yonah", "cycles", 3);
    check_accesses("skylake", "cycles", 4);
    check_accesses("kvm", "cycles", 4);
    check_accesses("k10", "cycles", 2);
    check_accesses("zen2", "cycles", 2);
    check_accesses("zen4", "cycles", 3);
    check_accesses("skylake", "cycles +instructions", 7);
    check_accesses("zen2", "cycles +instructions", 2);
    check_accesses("zen2,hypervisor", "cycles +instructions", 3);
    check_accesses("zen4", "cycles +instructions", 6);
    check_accesses("kvm-zen4", "cycles +instructions", 7);
}

TEST(counts_survive_wrap_around)
{
    static const char *const names[] = {"core2", "yonah", "skylake", "zen4"};

    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        boot_named(names[i]);
        CHECK(configure("+instructions"));
        pmu_source.start(rig.state);

        /* Counters of 40 bits get no read at all. */
        const uint64_t part = UINT64_C(1) << (machine.pmu.general_width == 40 ? 39 : 47);

        for (int step = 0; step < 5; step++) {
            vpmu_machine_run(&machine, part);
            if (machine.pmu.general_width > 40)
                pmu_source.read(rig.state, 0);
        }
        stop_and_check();
        assert_in_range(pmu_source.read(rig.state, 0), 5 * part, 5 * part + 1000000);
    }
}

TEST(events_are_placed_by_their_constraints)
{
    boot_named("icelake");
    run_session("+branches +branches +branches +branches +r3f24 +r3f24 +r3f24 +r3f24",
                (const uint64_t[]){48, 48, 48, 48, 8, 8, 8, 8}, 8);
    assert_false(configure("r3f24 r3f24 r3f24 r3f24 r3f24"));
    assert_non_null(strstr(rig.why.text, "only the first 4 of these 5"));
    boot_named("bulldozer");
    run_session("+branches +branches +branches +cycles +cycles +cycles",
                (const uint64_t[]){48, 48, 48, 384, 384, 384}, 6);
    boot_named("zen2");
    run_session("+branches rff03", (const uint64_t[]){48, 64}, 2);
    boot_named("nehalem");
    run_session("+branch-misses", (const uint64_t[]){2}, 1);
    assert_false(configure("r0151 r0152 r0153"));
    assert_non_null(strstr(rig.why.text, "only the first 2 of these 3"));
    boot_named("broadwell,skid");
    run_session("r01c0", (const uint64_t[]){256}, 1);
    boot_named("lunarlake");
    run_session("+branches +branches +branches +branches +branches +branches +branches +branches",
                (const uint64_t[]){48, 48, 48, 48, 48, 48, 48, 48}, 8);
}

TEST(rings_and_halts_are_respected)
{
    boot_named("skylake");
    CHECK(configure("+instructions:u +branches:k +cycles"));
    pmu_source.start(rig.state);
    machine.ring = VPMU_USER;
    vpmu_machine_run(&machine, WORK);
    vpmu_machine_halt(&machine, WORK);
    machine.ring = VPMU_KERNEL;
    stop_and_check();
    assert_int_equal(pmu_source.read(rig.state, 0), WORK);
    assert_in_range(pmu_source.read(rig.state, 1), 0, 100);
    check_event(2, 384, 0);
}

TEST(a_lost_pmi_is_revived_and_an_init_survived)
{
    boot_named("skylake");
    CHECK(configure("instructions"));
    pmu_source.start(rig.state);
    vpmu_write_lvtpc(&machine.pmu, 0x10400);
    vpmu_machine_run(&machine, 2 * PERIOD);
    pmu_source.read(rig.state, 0);
    pmu_source.read(rig.state, 0);
    vpmu_machine_run(&machine, WORK);
    assert_in_range(rig.samples[0], 100, 103);
    vpmu_init_signal(&machine.pmu);
    pmu_source.stop(rig.state);
    vpmu_init_signal(&machine.pmu);
    pmu_source.start(rig.state);
    vpmu_machine_run(&machine, WORK);
    assert_in_range(rig.samples[0], 200, 204);
}

TEST(a_foreign_counter_with_the_interrupt_allows_only_counting)
{
    struct vpmu_config config = {.profile = vpmu_profile_find("skylake")};

    boot_named("skylake");
    vpmu_machine_reset(&machine, &config, 0);
    hw_wrmsr(MSR_INTEL_SELECT + 1, SELECT_ENABLE | SELECT_INT | SELECT_OS | 0xC4);
    memset(rig.state, 0, sizeof(rig.state));
    assert_int_equal(pmu_source.probe(rig.state, &rig.platform, &rig.why), SOURCE_COUNTS_ONLY);
    assert_int_equal(pmu_description(rig.state)->taken, COUNTER_GENERAL(1));
}

RUN_TESTS(CASE(every_profile_with_each_switch), CASE(every_profile_with_switches_combined),
          CASE(an_overflow_at_every_step_of_stop), CASE(accesses_for_each_sample),
          CASE(counts_survive_wrap_around), CASE(events_are_placed_by_their_constraints),
          CASE(rings_and_halts_are_respected), CASE(a_lost_pmi_is_revived_and_an_init_survived),
          CASE(a_foreign_counter_with_the_interrupt_allows_only_counting))
