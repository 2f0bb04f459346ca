/* The rules that the model keeps, as short scripts. */
#include "tests/support/unit.h"
#include "vpmu/model/machine.h"

/*
 * Steps, with numbers in hex:
 *     wMSR=VALUE, rMSR=VALUE, pINDEX=VALUE   write, read and compare, RDPMC; a final ! expects a
 * fault aOFFSET=VALUE, lOFFSET=VALUE           write and compare an APIC register xCOUNT, uCOUNT,
 * hCOUNT                 run in ring 0 or 3, or halt nCOUNT, v, i                           expect
 * so many NMIs so far; expect a violation; INIT
 */
#define ARM "a340=400 w4c1=ffffffffff00 w186=5200c0 "

static const struct script {
    const char *rules, *pmu, *steps;
} scripts[] = {
    {"2", "skylake", "r189=0 r18a! rc5! r30b=0 r30c!"},
    {"2", "lunarlake", "r1924=0 r1928! r198c=0 r1990!"},
    {"3", "yonah", "r38f! r38d! r309!"},
    {"3", "haswell", "w391=0! r392! r1900!"},
    {"3", "skylake", "w391=0 r392=0 r1900!"},
    {"4", "skylake", "r345=3000 w345=0!"},
    {"4", "kvm-nopmu", "r345=0"},
    {"5", "skylake", "rc0010000! rc0010200!"},
    {"5", "k10", "r186! rc0010000=0 rc0010200! rc0000301!"},
    {"5", "zen2", "rc001020a=0 rc001020c! rc0000300!"},
    {"6", "skylake,absent-faults", "r186! w186=0! p0!"},
    {"6", "skylake,absent-reads-zero", "w186=4200c0 r186=0 p0!"},
    {"6", "skylake,never-counts", "wc1=5 w186=4200c0 x100 rc1=5"},
    {"7", "skylake,never-interrupts", ARM "x200 rc1=100 n0"},
    {"8", "skylake", "w186=100000000! w186=200000"},
    {"8", "kvm", "w186=200000!"},
    {"9", "haswell", "w38f=10! w38d=1000! w390=400000000000000! w390=ffffffffffffffff!"},
    {"9", "skylake", "w390=c00000000000000"},
    {"10", "skylake", "w38e=0!"},
    {"10", "zen4", "wc0000300=1 rc0000300=0"},
    {"11", "skylake", "w1d9=5000"},
    {"11", "kvm", "w1d9=4000! w1d9=1000!"},
    {"12", "skylake", "wc1=1234500000007 rc1=7 wc1=80000000 rc1=ffff80000000"},
    {"13", "skylake", "w4c1=123456789abc rc1=123456789abc w4c1=1000000000000!"},
    {"13", "skylake,no-full-width", "w4c1=0!"},
    {"14", "penryn", "w309=80000000 r309=80000000 w309=10000000000!"},
    {"15 26", "core2", "wc1=fffffffe rc1=fffffffffe w186=4200c0 x5 rc1=3"},
    {"16", "zen4",
     "wc0010005=9 rc0010203=9 wc0010200=1004200c0 x100 rc0010201=0 wc0010000=100420120 x100 "
     "rc0010201=140"},
    {"17", "skylake", "wc2=7 w30a=9 p1=7 p40000001=9 p4! p40000003! p80000000!"},
    {"18", "skylake", "w186=200c0 x10 rc1=0 w186=4100c0 x10 u8 rc1=8 w38f=0 u8 rc1=8"},
    {"19", "skylake", "r38f=f"},
    {"19", "skylake,global-starts-clear", "r38f=0"},
    {"20", "skylake,starts-dirty", "r38e=800000070000000f"},
    {"21", "skylake,firmware-counters", "r38d=10 w38d=0 v"},
    {"21", "zen2,firmware-counters", "wc0010201=0 v"},
    {"22", "icelake", "w186=4299ee w18a=423f24 w187=423f24 x100 rc1=0 rc5=0 rc2=8"},
    {"23", "skylake", "w186=42003c h1000 rc1=0"},
    {"25", "skylake", ARM "x10 w4c1=5 x1 rc1=6 r38e=0 n0"},
    {"27", "skylake", "w4c1=ffffffffffff w186=4200c0 x2 r38e=1 n0"},
    {"27", "zen4,status-needs-int", "wc0010201=ffffffffffff wc0010200=4200c0 x2 rc0000300=0"},
    {"28", "skylake", ARM "x100 w4c1=0 w391=2 r38e=3 w390=2 r38e=1"},
    {"29", "skylake", "w4c1=ffffffffff00 w186=5200c0 x200 n0 a340=30 w4c1=ffffffffff00 x200 n0 v"},
    {"30", "skylake", ARM "xff n0 x1 n1 l340=10400"},
    {"30", "zen2", "a340=400 wc0010201=ffffffffff00 wc0010200=5200c0 x100 n1 l340=400"},
    {"30", "zen2,guest-masks-lvtpc",
     "a340=400 wc0010201=ffffffffff00 wc0010200=5200c0 x100 n1 l340=10400"},
    {"31", "skylake", ARM "a340=10400 x200 a340=400 x200 n0"},
    {"31", "skylake,spurious-unmask", ARM "a340=10400 x200 a340=400 x1 n1"},
    {"32", "skylake,status-blocks-pmi", ARM "x100 n1 " ARM "x100 n1 w390=1 " ARM "x100 n2"},
    {"33", "skylake,apic-disabled", "a340=400 l340=10400 af0=1ff a340=400 l340=400"},
    {"34", "skylake", "r834!"},
    {"34", "skylake,x2apic", "w834=400 r834=400 a340=400 v"},
    {"35", "skylake,skid", ARM "x100 n0 xc8 n1"},
    {"36", "skylake,late-nmi", ARM "x100 n0 w186=0 a340=10400 xc8 n1"},
    {"37", "skylake", "w4c2=ffffffffff00 w187=5200c0 " ARM "x200 n1"},
    {"37", "skylake,twin-nmi", "w4c2=ffffffffff00 w187=5200c0 " ARM "x200 n2"},
    {"41", "skylake", ARM "i l340=10000 lf0=ff r186=5200c0"},
    {"42", "haswell", "w4c1=fffffffffff0 w186=5200c0 v"},
    {"42", "broadwell", "w4c1=ffffffffff01 w186=5201c0 v"},
};

static struct vpmu_machine machine;

static void return_at_once(void *context)
{
    (void)context;
}

static bool take_step(char verb, uint64_t number, uint64_t value, bool faults)
{
    uint64_t got = 0;

    switch (verb) {
    case 'w':
        return (vpmu_machine_write_msr(&machine, (uint32_t)number, value) != VPMU_DONE) == faults;
    case 'r':
    case 'p':
        return ((verb == 'r' ? vpmu_machine_read_msr : vpmu_machine_rdpmc)(
                    &machine, (uint32_t)number, &got) != VPMU_DONE) == faults &&
               got == value;
    case 'a':
        vpmu_machine_write_apic(&machine, (uint32_t)number, (uint32_t)value);
        return true;
    case 'l':
        return vpmu_machine_read_apic(&machine, (uint32_t)number) == value;
    case 'n':
        return machine.nmis == number;
    case 'v':
        return machine.pmu.violation;
    case 'i':
        vpmu_init_signal(&machine.pmu);
        return true;
    default:
        machine.ring = verb == 'u' ? VPMU_USER : VPMU_KERNEL;
        (verb == 'h' ? vpmu_machine_halt : vpmu_machine_run)(&machine, number);
        return true;
    }
}

static void reset(const char *name)
{
    struct vpmu_config config;

    assert_null(vpmu_config_parse(&config, name));
    vpmu_machine_reset(&machine, &config, 0);
    machine.max_step = 0;
    machine.nmi_handler = return_at_once;
}

TEST(each_rule_holds)
{
    for (const struct script *script = scripts; script < scripts + ARRAY_SIZE(scripts); script++) {
        reset(script->pmu);
        for (char *rest = (char *)script->steps; *rest; rest += strspn(rest, "! ")) {
            const char *step = rest++;
            uint64_t number = *rest > ' ' ? strtoull(rest, &rest, 16) : 0,
                     value = *rest == '=' ? strtoull(rest + 1, &rest, 16) : 0;

            if (!take_step(*step, number, value, *rest == '!'))
                fail_msg("rule %s on %s fails at: %s", script->rules, script->pmu, step);
        }
    }
}

TEST(rule_1_cpuid_is_each_cpus_own)
{
    struct vpmu second;

    reset("lunarlake");
    vpmu_reset(&second, &machine.pmu.config, 1);
    assert_int_equal(vpmu_cpuid(&machine.pmu, 0x23, 1).ebx, 0xF);
    assert_int_equal(vpmu_cpuid(&second, 0x23, 1).ebx, 0x77);
    reset("zen2");
    assert_int_not_equal(vpmu_cpuid(&machine.pmu, 0x80000022, 0).eax, 0);
}

static void overflow_three_times(void *context)
{
    (void)context;
    for (int i = 0; i < 3 && machine.nmis == 1; i++) {
        vpmu_machine_write_msr(&machine, 0xC0010201, 0xFFFFFFFFFFF0);
        vpmu_machine_run(&machine, 0x20);
        assert_int_equal(machine.nmis, 1);
    }
}

TEST(rules_24_38_43_the_handler_counts_latches_one_nmi_and_must_not_fault)
{
    uint64_t value;

    reset("zen2");
    machine.nmi_handler = overflow_three_times;
    vpmu_machine_write_apic(&machine, 0x340, 0x400);
    vpmu_machine_write_msr(&machine, 0xC0010201, 0xFFFFFFFFFFF0);
    vpmu_machine_write_msr(&machine, 0xC0010200, 0x5200C0);
    vpmu_machine_run(&machine, 0x10);
    assert_int_equal(machine.nmis, 2);
    assert_null(machine.pmu.violation);
    machine.in_nmi = true;
    vpmu_machine_read_msr(&machine, 0x186, &value);
    assert_non_null(machine.pmu.violation);
}

RUN_TESTS(CASE(each_rule_holds), CASE(rule_1_cpuid_is_each_cpus_own),
          CASE(rules_24_38_43_the_handler_counts_latches_one_nmi_and_must_not_fault))
