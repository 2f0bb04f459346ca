/* How an overflow of the emulated PMU becomes an NMI, and how it can fail to. */
#include "tests/unit/pmu/model.h"

enum {
    SPURIOUS_VECTOR = 0xF0, /* APIC registers, by offset */
    LVTPC = 0x340,
    X2APIC_LVTPC = 0x834, /* an MSR */

    APIC_ENABLED = 0x100,
    AS_NMI = 0x400,
    MASKED = 0x10000,

    PERIOD = 256,
};

#define assert_nmis(count)         assert_int_equal(machine.nmis, count)
#define assert_apic(offset, value) assert_int_equal(vpmu_machine_read_apic(&machine, offset), value)

static void write_apic(uint32_t offset, uint32_t value)
{
    vpmu_machine_write_apic(&machine, offset, value);
}

static void start_intel_counter(unsigned number)
{
    write_msr(WIDE_COUNTER(number), WRAPS_AFTER(PERIOD));
    write_msr(SELECT(number), SAMPLING | INSTRUCTIONS);
}

/* Asks counter 0 for an NMI after PERIOD instructions. */
static void arm_intel(void)
{
    write_apic(LVTPC, AS_NMI);
    start_intel_counter(0);
}

static void arm_amd(void)
{
    write_apic(LVTPC, AS_NMI);
    write_msr(AMD_COUNTER(0), WRAPS_AFTER(PERIOD));
    write_msr(AMD_SELECT(0), SAMPLING | INSTRUCTIONS);
}

TEST(a_write_to_a_counter_is_no_overflow)
{
    power_on("skylake");
    arm_intel();
    run(16);
    write_msr(WIDE_COUNTER(0), 5);
    run(1);
    assert_reads(COUNTER(0), 6);
    assert_reads(GLOBAL_STATUS, 0);
    assert_nmis(0);
}

TEST(an_overflow_sets_its_status_bit_with_no_interrupt)
{
    power_on("skylake");
    write_msr(WIDE_COUNTER(0), WRAPS_AFTER(1));
    write_msr(SELECT(0), COUNTING | INSTRUCTIONS);
    run(2);
    assert_reads(GLOBAL_STATUS, BIT(0));
    assert_nmis(0);

    power_on("zen4,status-needs-int");
    write_msr(AMD_COUNTER(0), WRAPS_AFTER(1));
    write_msr(AMD_SELECT(0), COUNTING | INSTRUCTIONS);
    run(2);
    assert_reads(AMD_GLOBAL_STATUS, 0);
}

TEST(a_status_bit_stays_until_it_is_cleared)
{
    power_on("skylake");
    arm_intel();
    run(PERIOD);
    write_msr(WIDE_COUNTER(0), 0);
    write_msr(STATUS_SET, BIT(1));
    assert_reads(GLOBAL_STATUS, BIT(0) | BIT(1));
    write_msr(STATUS_CLEAR, BIT(1));
    assert_reads(GLOBAL_STATUS, BIT(0));
}

TEST(a_status_bit_can_hold_back_the_next_pmi)
{
    power_on("skylake,status-blocks-pmi");
    arm_intel();
    run(PERIOD);
    assert_nmis(1);

    arm_intel();
    run(PERIOD);
    assert_nmis(1);

    write_msr(STATUS_CLEAR, BIT(0));
    arm_intel();
    run(PERIOD);
    assert_nmis(2);
}

TEST(a_pmi_is_an_nmi_only_if_lvtpc_says_so)
{
    const uint32_t ordinary_vector = 0x30;

    power_on("skylake");
    start_intel_counter(0);
    run(2 * PERIOD);
    assert_nmis(0);

    write_apic(LVTPC, ordinary_vector);
    write_msr(WIDE_COUNTER(0), WRAPS_AFTER(PERIOD));
    assert_violates(run(2 * PERIOD));
    assert_nmis(0);
}

TEST(delivery_masks_lvtpc_on_intel_and_in_some_amd_guests)
{
    power_on("skylake");
    arm_intel();
    run(PERIOD - 1);
    assert_nmis(0);
    run(1);
    assert_nmis(1);
    assert_apic(LVTPC, AS_NMI | MASKED);

    power_on("zen2");
    arm_amd();
    run(PERIOD);
    assert_nmis(1);
    assert_apic(LVTPC, AS_NMI);

    power_on("zen2,guest-masks-lvtpc");
    arm_amd();
    run(PERIOD);
    assert_nmis(1);
    assert_apic(LVTPC, AS_NMI | MASKED);
}

static void overflow_while_masked(void)
{
    arm_intel();
    write_apic(LVTPC, AS_NMI | MASKED);
    run(2 * PERIOD);
    write_apic(LVTPC, AS_NMI);
}

TEST(a_masked_pmi_is_lost_or_comes_at_the_unmask)
{
    power_on("skylake");
    overflow_while_masked();
    run(2 * PERIOD);
    assert_nmis(0);

    power_on("skylake,spurious-unmask");
    overflow_while_masked();
    run(1);
    assert_nmis(1);
}

TEST(a_pmu_can_count_and_never_interrupt)
{
    power_on("skylake,never-interrupts");
    arm_intel();
    run(2 * PERIOD);
    assert_reads(COUNTER(0), PERIOD);
    assert_nmis(0);
}

TEST(a_disabled_apic_keeps_lvtpc_masked)
{
    power_on("skylake,apic-disabled");
    write_apic(LVTPC, AS_NMI);
    assert_apic(LVTPC, AS_NMI | MASKED);
    write_apic(SPURIOUS_VECTOR, APIC_ENABLED | 0xFF);
    write_apic(LVTPC, AS_NMI);
    assert_apic(LVTPC, AS_NMI);
}

TEST(the_apic_answers_only_in_its_own_mode)
{
    power_on("skylake");
    assert_read_faults(X2APIC_LVTPC);

    power_on("skylake,x2apic");
    write_msr(X2APIC_LVTPC, AS_NMI);
    assert_reads(X2APIC_LVTPC, AS_NMI);
    assert_violates(write_apic(LVTPC, AS_NMI));
}

TEST(init_resets_the_apic_and_keeps_the_pmu)
{
    power_on("skylake");
    arm_intel();
    vpmu_init_signal(&machine.pmu);
    assert_apic(LVTPC, MASKED);
    assert_apic(SPURIOUS_VECTOR, 0xFF);
    assert_reads(SELECT(0), SAMPLING | INSTRUCTIONS);
}

TEST(an_nmi_can_skid)
{
    power_on("skylake,skid");
    arm_intel();
    run(PERIOD);
    assert_nmis(0);
    run(VPMU_SKID_MAX);
    assert_nmis(1);
}

TEST(an_nmi_can_arrive_after_the_counter_is_stopped)
{
    power_on("skylake,late-nmi");
    arm_intel();
    run(PERIOD);
    assert_nmis(0);
    write_msr(SELECT(0), 0);
    write_apic(LVTPC, AS_NMI | MASKED);
    run(VPMU_SKID_MAX);
    assert_nmis(1);
}

static void overflow_two_counters_at_once(void)
{
    start_intel_counter(1);
    arm_intel();
    run(2 * PERIOD);
}

TEST(two_overflows_at_once_give_one_nmi_or_two)
{
    power_on("skylake");
    overflow_two_counters_at_once();
    assert_nmis(1);

    power_on("skylake,twin-nmi");
    overflow_two_counters_at_once();
    assert_nmis(2);
}

static void overflow_three_times_in_the_first_nmi(void *context)
{
    (void)context;
    for (int round = 0; round < 3 && machine.nmis == 1; round++) {
        write_msr(AMD_COUNTER(0), WRAPS_AFTER(16));
        run(32);
        assert_nmis(1);
    }
}

TEST(overflows_in_the_handler_latch_one_more_nmi)
{
    power_on("zen2");
    machine.nmi_handler = overflow_three_times_in_the_first_nmi;
    arm_amd();
    run(PERIOD);
    assert_nmis(2);
    assert_null(machine.pmu.violation);
}

TEST(a_fault_in_the_handler_is_a_violation)
{
    power_on("zen2");
    assert_read_faults(SELECT(0));
    machine.in_nmi = true;
    assert_violates(assert_read_faults(SELECT(0)));
}

RUN_TESTS(CASE(a_write_to_a_counter_is_no_overflow),
          CASE(an_overflow_sets_its_status_bit_with_no_interrupt),
          CASE(a_status_bit_stays_until_it_is_cleared),
          CASE(a_status_bit_can_hold_back_the_next_pmi),
          CASE(a_pmi_is_an_nmi_only_if_lvtpc_says_so),
          CASE(delivery_masks_lvtpc_on_intel_and_in_some_amd_guests),
          CASE(a_masked_pmi_is_lost_or_comes_at_the_unmask),
          CASE(a_pmu_can_count_and_never_interrupt), CASE(a_disabled_apic_keeps_lvtpc_masked),
          CASE(the_apic_answers_only_in_its_own_mode), CASE(init_resets_the_apic_and_keeps_the_pmu),
          CASE(an_nmi_can_skid), CASE(an_nmi_can_arrive_after_the_counter_is_stopped),
          CASE(two_overflows_at_once_give_one_nmi_or_two),
          CASE(overflows_in_the_handler_latch_one_more_nmi),
          CASE(a_fault_in_the_handler_is_a_violation))
