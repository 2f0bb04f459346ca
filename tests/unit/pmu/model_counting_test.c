/* What the emulated PMU counts, and the state in which a driver may find it. */
#include "tests/unit/pmu/model.h"

static void run_in_ring_3(uint64_t instructions)
{
    machine.ring = VPMU_USER;
    run(instructions);
    machine.ring = VPMU_KERNEL;
}

TEST(a_counter_needs_its_enable_its_ring_and_the_global_enable)
{
    power_on("skylake");
    write_msr(SELECT(0), IN_KERNEL | INSTRUCTIONS);
    run(16);
    assert_reads(COUNTER(0), 0);

    write_msr(SELECT(0), ENABLED | IN_USER | INSTRUCTIONS);
    run(16);
    run_in_ring_3(8);
    assert_reads(COUNTER(0), 8);

    write_msr(GLOBAL_CONTROL, 0);
    run_in_ring_3(8);
    assert_reads(COUNTER(0), 8);
}

TEST(a_counter_wraps_at_its_width)
{
    power_on("core2"); /* 40 bits */
    write_msr(COUNTER(0), 0xFFFFFFFE);
    assert_reads(COUNTER(0), BIT(40) - 2);
    write_msr(SELECT(0), COUNTING | INSTRUCTIONS);
    run(5);
    assert_reads(COUNTER(0), 3);
}

TEST(an_unknown_or_misplaced_event_counts_nothing)
{
    const uint64_t unknown = 0x99EE, l2_misses = 0x3F24; /* only on counters 0 to 3 */

    power_on("icelake");
    write_msr(SELECT(0), COUNTING | unknown);
    write_msr(SELECT(4), COUNTING | l2_misses);
    write_msr(SELECT(1), COUNTING | l2_misses);
    run(256);
    assert_reads(COUNTER(0), 0);
    assert_reads(COUNTER(4), 0);
    assert_reads(COUNTER(1), 8);
}

TEST(cycles_stop_in_hlt)
{
    const uint64_t cycles = 0x3C;

    power_on("skylake");
    write_msr(SELECT(0), COUNTING | cycles);
    vpmu_machine_halt(&machine, 4096);
    assert_reads(COUNTER(0), 0);
}

TEST(the_pmu_may_start_enabled_disabled_or_dirty)
{
    const uint64_t general_counters = 0xF, fixed_counters = UINT64_C(7) << 32;

    power_on("skylake");
    assert_reads(GLOBAL_CONTROL, general_counters);

    power_on("skylake,global-starts-clear");
    assert_reads(GLOBAL_CONTROL, 0);

    power_on("skylake,starts-dirty");
    assert_reads(GLOBAL_STATUS, BIT(63) | fixed_counters | general_counters);
}

TEST(changing_a_counter_of_the_firmware_is_a_violation)
{
    power_on("skylake,firmware-counters");
    assert_reads(FIXED_CONTROL, 0x10); /* fixed counter 1 runs in ring 0 */
    assert_violates(write_msr(FIXED_CONTROL, 0));

    power_on("zen2,firmware-counters");
    assert_violates(write_msr(AMD_COUNTER(0), 0));
}

TEST(a_period_that_an_erratum_forbids_is_a_violation)
{
    const uint64_t all_instructions = 0x01C0;

    power_on("haswell"); /* at least 32 */
    write_msr(WIDE_COUNTER(0), WRAPS_AFTER(16));
    assert_violates(write_msr(SELECT(0), SAMPLING | INSTRUCTIONS));

    power_on("broadwell"); /* a multiple of 64 */
    write_msr(WIDE_COUNTER(0), WRAPS_AFTER(255));
    assert_violates(write_msr(SELECT(0), SAMPLING | all_instructions));
}

RUN_TESTS(CASE(a_counter_needs_its_enable_its_ring_and_the_global_enable),
          CASE(a_counter_wraps_at_its_width), CASE(an_unknown_or_misplaced_event_counts_nothing),
          CASE(cycles_stop_in_hlt), CASE(the_pmu_may_start_enabled_disabled_or_dirty),
          CASE(changing_a_counter_of_the_firmware_is_a_violation),
          CASE(a_period_that_an_erratum_forbids_is_a_violation))
