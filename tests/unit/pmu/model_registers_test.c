/* Which registers the emulated PMU has, and which values they take. */
#include "tests/unit/pmu/model.h"

TEST(each_cpu_of_a_hybrid_has_its_own_cpuid)
{
    struct vpmu efficient_core;

    power_on("lunarlake");
    vpmu_reset(&efficient_core, &machine.pmu.config, 1);

    /* Leaf 0x23.1 has a bit in EBX for each fixed counter. */
    assert_int_equal(vpmu_cpuid(&machine.pmu, 0x23, 1).ebx, 0xF);
    assert_int_equal(vpmu_cpuid(&efficient_core, 0x23, 1).ebx, 0x77);
}

TEST(cpuid_gives_junk_past_the_last_leaf)
{
    power_on("zen2");
    assert_int_not_equal(vpmu_cpuid(&machine.pmu, 0x80000022, 0).eax, 0);
}

TEST(counters_past_the_last_one_fault)
{
    power_on("skylake");
    assert_reads(SELECT(3), 0);
    assert_read_faults(SELECT(4));
    assert_read_faults(COUNTER(4));
    assert_reads(FIXED_COUNTER(2), 0);
    assert_read_faults(FIXED_COUNTER(3));

    power_on("lunarlake");
    assert_reads(V6_COUNTER(9), 0);
    assert_read_faults(V6_COUNTER(10));
    assert_reads(V6_FIXED_COUNTER(3), 0);
    assert_read_faults(V6_FIXED_COUNTER(4));
}

TEST(registers_of_a_later_version_fault)
{
    power_on("yonah"); /* version 1 */
    assert_read_faults(GLOBAL_CONTROL);
    assert_read_faults(FIXED_CONTROL);
    assert_read_faults(FIXED_COUNTER(0));

    power_on("haswell"); /* version 3 */
    assert_write_faults(STATUS_SET, 0);
    assert_read_faults(IN_USE);
    assert_read_faults(V6_COUNTER(0));

    power_on("skylake"); /* version 4 */
    write_msr(STATUS_SET, 0);
    assert_reads(IN_USE, 0);
    assert_read_faults(V6_COUNTER(0));
}

TEST(the_other_vendors_registers_fault)
{
    power_on("skylake");
    assert_read_faults(AMD_LEGACY_SELECT(0));
    assert_read_faults(AMD_SELECT(0));

    power_on("k10");
    assert_read_faults(SELECT(0));
}

TEST(amd_registers_that_cpuid_does_not_offer_fault)
{
    power_on("k10");
    assert_reads(AMD_LEGACY_SELECT(0), 0);
    assert_read_faults(AMD_SELECT(0));
    assert_read_faults(AMD_GLOBAL_CONTROL);

    power_on("zen2");
    assert_reads(AMD_SELECT(5), 0);
    assert_read_faults(AMD_SELECT(6));
    assert_read_faults(AMD_GLOBAL_STATUS);
}

TEST(an_advertised_pmu_can_be_absent)
{
    power_on("skylake,absent-faults");
    assert_read_faults(SELECT(0));
    assert_write_faults(SELECT(0), 0);
    assert_rdpmc(0, VPMU_GENERAL_PROTECTION, 0);

    power_on("skylake,absent-reads-zero");
    write_msr(SELECT(0), COUNTING | INSTRUCTIONS);
    assert_reads(SELECT(0), 0);
    assert_rdpmc(0, VPMU_INVALID_OPCODE, 0);

    power_on("skylake,never-counts");
    write_msr(COUNTER(0), 5);
    write_msr(SELECT(0), COUNTING | INSTRUCTIONS);
    run(256);
    assert_reads(COUNTER(0), 5);
}

TEST(reserved_bits_fault)
{
    const uint64_t any_thread = BIT(21), frozen_bits = BIT(58) | BIT(59);

    power_on("skylake");
    assert_write_faults(SELECT(0), BIT(32));
    write_msr(SELECT(0), any_thread);
    write_msr(STATUS_CLEAR, frozen_bits);

    power_on("kvm");
    assert_write_faults(SELECT(0), any_thread);

    power_on("haswell"); /* four general counters, and three fixed ones */
    assert_write_faults(GLOBAL_CONTROL, BIT(4));
    assert_write_faults(FIXED_CONTROL, BIT(3 * 4));
    assert_write_faults(STATUS_CLEAR, BIT(58));
    assert_write_faults(STATUS_CLEAR, UINT64_MAX);
}

TEST(capabilities_and_status_are_read_only)
{
    const uint64_t freezes_in_smm = BIT(12), takes_wide_writes = BIT(13);

    power_on("skylake");
    assert_reads(CAPABILITIES, freezes_in_smm | takes_wide_writes);
    assert_write_faults(CAPABILITIES, 0);
    assert_write_faults(GLOBAL_STATUS, 0);

    power_on("kvm-nopmu");
    assert_reads(CAPABILITIES, 0);

    power_on("zen4"); /* AMD ignores the write */
    write_msr(AMD_GLOBAL_STATUS, 1);
    assert_reads(AMD_GLOBAL_STATUS, 0);
}

TEST(the_freeze_bits_fault_under_kvm)
{
    const uint64_t freeze_on_pmi = BIT(12), freeze_in_smm = BIT(14);

    power_on("skylake");
    write_msr(DEBUG_CONTROL, freeze_on_pmi | freeze_in_smm);

    power_on("kvm");
    assert_write_faults(DEBUG_CONTROL, freeze_in_smm);
    assert_write_faults(DEBUG_CONTROL, freeze_on_pmi);
}

TEST(a_legacy_write_extends_the_sign_of_32_bits)
{
    power_on("skylake");
    write_msr(COUNTER(0), 0x1234500000007);
    assert_reads(COUNTER(0), 7);
    write_msr(COUNTER(0), 0x80000000);
    assert_reads(COUNTER(0), 0xFFFF80000000);
}

TEST(a_wide_write_must_fit_the_counter)
{
    power_on("skylake");
    write_msr(WIDE_COUNTER(0), 0x123456789ABC);
    assert_reads(COUNTER(0), 0x123456789ABC);
    assert_write_faults(WIDE_COUNTER(0), BIT(48));

    power_on("skylake,no-full-width");
    assert_write_faults(WIDE_COUNTER(0), 0);

    power_on("penryn"); /* 40 bits */
    write_msr(FIXED_COUNTER(0), 0x80000000);
    assert_reads(FIXED_COUNTER(0), 0x80000000);
    assert_write_faults(FIXED_COUNTER(0), BIT(40));
}

TEST(amds_legacy_addresses_reach_the_same_counters)
{
    const uint64_t reference_cycles = BIT(32) | 0x120; /* 320 in 256 instructions */

    power_on("zen4");
    write_msr(AMD_LEGACY_COUNTER(1), 9);
    assert_reads(AMD_COUNTER(1), 9);

    /* Bit 32 is part of the event's number, so this one is not instructions. */
    write_msr(AMD_SELECT(0), COUNTING | BIT(32) | INSTRUCTIONS);
    run(256);
    assert_reads(AMD_COUNTER(0), 0);

    write_msr(AMD_LEGACY_SELECT(0), COUNTING | reference_cycles);
    run(256);
    assert_reads(AMD_COUNTER(0), 320);
}

TEST(rdpmc_checks_its_index)
{
    const uint32_t fixed = 1u << 30, fast_read = 1u << 31;

    power_on("skylake");
    write_msr(COUNTER(1), 7);
    write_msr(FIXED_COUNTER(1), 9);
    assert_rdpmc(1, VPMU_DONE, 7);
    assert_rdpmc(fixed | 1, VPMU_DONE, 9);
    assert_rdpmc(4, VPMU_GENERAL_PROTECTION, 0);
    assert_rdpmc(fixed | 3, VPMU_GENERAL_PROTECTION, 0);
    assert_rdpmc(fast_read, VPMU_GENERAL_PROTECTION, 0);
}

RUN_TESTS(CASE(each_cpu_of_a_hybrid_has_its_own_cpuid), CASE(cpuid_gives_junk_past_the_last_leaf),
          CASE(counters_past_the_last_one_fault), CASE(registers_of_a_later_version_fault),
          CASE(the_other_vendors_registers_fault),
          CASE(amd_registers_that_cpuid_does_not_offer_fault),
          CASE(an_advertised_pmu_can_be_absent), CASE(reserved_bits_fault),
          CASE(capabilities_and_status_are_read_only), CASE(the_freeze_bits_fault_under_kvm),
          CASE(a_legacy_write_extends_the_sign_of_32_bits), CASE(a_wide_write_must_fit_the_counter),
          CASE(amds_legacy_addresses_reach_the_same_counters), CASE(rdpmc_checks_its_index))
