/*
 * What the tests of the emulated PMU share: one CPU, the names of its registers, and checks that
 * report the caller's line. The numbers are written out again here, so that a wrong one in the
 * model fails a test.
 */
#ifndef TESTS_UNIT_PMU_MODEL_H
#define TESTS_UNIT_PMU_MODEL_H

#include "tests/support/unit.h"
#include "vpmu/model/machine.h"

/* Intel's MSRs. A write to COUNTER takes 32 bits, and one to WIDE_COUNTER takes all. */
#define COUNTER(n)          (0xC1u + (n))
#define SELECT(n)           (0x186u + (n))
#define DEBUG_CONTROL       0x1D9u
#define FIXED_COUNTER(n)    (0x309u + (n))
#define CAPABILITIES        0x345u
#define FIXED_CONTROL       0x38Du
#define GLOBAL_STATUS       0x38Eu
#define GLOBAL_CONTROL      0x38Fu
#define STATUS_CLEAR        0x390u
#define STATUS_SET          0x391u
#define IN_USE              0x392u
#define WIDE_COUNTER(n)     (0x4C1u + (n))
#define V6_COUNTER(n)       (0x1900u + 4 * (n))
#define V6_FIXED_COUNTER(n) (0x1980u + 4 * (n))

/* AMD's MSRs. */
#define AMD_GLOBAL_STATUS     0xC0000300u
#define AMD_GLOBAL_CONTROL    0xC0000301u
#define AMD_LEGACY_SELECT(n)  (0xC0010000u + (n))
#define AMD_LEGACY_COUNTER(n) (0xC0010004u + (n))
#define AMD_SELECT(n)         (0xC0010200u + 2 * (n))
#define AMD_COUNTER(n)        (0xC0010201u + 2 * (n))

#define BIT(n) (UINT64_C(1) << (n))

/* The parts of an event select. */
#define INSTRUCTIONS 0xC0u
#define IN_USER      BIT(16)
#define IN_KERNEL    BIT(17)
#define INTERRUPTS   BIT(20)
#define ENABLED      BIT(22)
#define COUNTING     (ENABLED | IN_KERNEL)
#define SAMPLING     (COUNTING | INTERRUPTS)

/* The value from which a 48-bit counter wraps after so many events. */
#define WRAPS_AFTER(events) (BIT(48) - (events))

static struct vpmu_machine machine;

static inline void ignore_nmi(void *context)
{
    (void)context;
}

/* Takes what --pmu takes. Accesses retire no instructions here, so counts are exact. */
static inline void power_on(const char *pmu)
{
    struct vpmu_config config;

    assert_null(vpmu_config_parse(&config, pmu));
    vpmu_machine_reset(&machine, &config, 0);
    machine.max_step = 0;
    machine.nmi_handler = ignore_nmi;
}

static inline void run(uint64_t instructions)
{
    vpmu_machine_run(&machine, instructions);
}

#define assert_result(access, number, result, expected)                                            \
    do {                                                                                           \
        uint64_t value_read = 0;                                                                   \
                                                                                                   \
        assert_int_equal(access(&machine, number, &value_read), result);                           \
        assert_int_equal(value_read, expected);                                                    \
    } while (0)

#define assert_reads(msr, value) assert_result(vpmu_machine_read_msr, msr, VPMU_DONE, value)
#define assert_read_faults(msr)                                                                    \
    assert_result(vpmu_machine_read_msr, msr, VPMU_GENERAL_PROTECTION, 0)
#define assert_rdpmc(index, result, value) assert_result(vpmu_machine_rdpmc, index, result, value)

#define write_msr(msr, value)                                                                      \
    assert_int_equal(vpmu_machine_write_msr(&machine, msr, value), VPMU_DONE)
#define assert_write_faults(msr, value)                                                            \
    assert_int_equal(vpmu_machine_write_msr(&machine, msr, value), VPMU_GENERAL_PROTECTION)

/* A violation is a mistake that hardware would punish with no fault. The step must be the first. */
#define assert_violates(step)                                                                      \
    do {                                                                                           \
        assert_null(machine.pmu.violation);                                                        \
        step;                                                                                      \
        assert_non_null(machine.pmu.violation);                                                    \
    } while (0)

#endif
