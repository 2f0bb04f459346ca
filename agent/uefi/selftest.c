#include "agent/uefi/selftest.h"

#include "agent/core/agent.h"
#include "agent/uefi/port.h"
#include "arch/x86_64/descriptors.h"
#include "drivers/pmu/pmu.h"

enum {
    LOOP_TURNS = 5000000,
    LOOP_INSTRUCTIONS = 2 * LOOP_TURNS,
    SAMPLE_PERIOD = 100000,
    MOST_REGISTERS = 64,
};

struct snapshot {
    uint64_t values[MOST_REGISTERS];
    uint32_t count;
};

static bool all_passed = true;

static void verdict(bool passed, const char *check, const struct message *detail)
{
    firmware_printf("%s  %s: %s\n", passed ? "PASS" : "FAIL", check, detail->text);
    all_passed &= passed;
}

static void note(struct snapshot *snapshot, uint64_t value)
{
    if (snapshot->count < MOST_REGISTERS)
        snapshot->values[snapshot->count++] = value;
}

static void note_msr(struct snapshot *snapshot, uint32_t msr)
{
    uint64_t value;

    note(snapshot, msr && hw_try_rdmsr(msr, &value) ? value : 0);
}

static struct snapshot take_snapshot(void)
{
    static struct pmu pmu;
    const struct table_pointer idt = read_idtr(), gdt = read_gdtr();
    const uint64_t *gate = (const uint64_t *)idt.base + 2 * VECTOR_NMI;
    struct snapshot snapshot = {{idt.base, idt.limit, gdt.base, gdt.limit, gate[0], gate[1]}, 6};
    struct pmu_counter counter;
    struct apic apic;

    if (apic_probe(&apic, 0)) {
        note(&snapshot, apic_read(&apic, APIC_LVT_PERFORMANCE));
        note(&snapshot, apic_read(&apic, APIC_SPURIOUS));
    }
    pmu_identify(&pmu);
    note_msr(&snapshot, pmu.control_msr);
    for (uint64_t rest = pmu.cpu.counters; rest; rest &= rest - 1) {
        pmu_locate(&pmu, (unsigned)__builtin_ctzll(rest), &counter);
        note_msr(&snapshot, counter.select_msr);
    }
    return snapshot;
}

static void describe(const struct cpu *cpu)
{
    const struct cpu_description *found = &cpu->description;
    struct message name = {0};
    struct apic apic = {0};
    char vendor[64];

    apic_probe(&apic, 0);
    narrow(vendor, sizeof vendor, firmware.system->FirmwareVendor, sizeof vendor);
    firmware_printf("pmckit %s self-test\nFirmware: %s, revision 0x%x\n", PMCKIT_VERSION, vendor,
                    firmware.system->FirmwareRevision);
    firmware_printf("CPU: %.*s, family 0x%x, model 0x%x, stepping %u, core 0x%x, flags 0x%x, %u "
                    "CPUs, TSC %lu Hz, %sAPIC\n",
                    12, found->vendor_name, found->family, found->model, found->stepping,
                    found->core_id, found->flags, cpu->agent->setup.cpu_count,
                    cpu->agent->setup.tsc_hz, apic.registers ? "x" : "x2");
    pmu_source.name(cpu->pmu.state, &name);
    if (found->health != PMU_ABSENT)
        firmware_printf("PMU: %s, counters 0x%lx, in use 0x%lx, %u and %u bits\n", name.text,
                        found->counters, found->taken, found->general_width, found->fixed_width);
}

/* Runs the known loop in a session. Interrupts are off, so the firmware's timer adds nothing. */
static bool measure(struct agent *agent, const char *options, struct message *detail)
{
    struct session_options parsed = {0};

    agent_options_parse_all(span_of(options), &parsed, NULL, detail);

    const uint64_t flags = hw_interrupts_off();
    const bool started = agent_start(agent, &parsed, detail);

    hw_spin(LOOP_TURNS);
    agent_stop(agent, EXIT_STOPPED, 0);
    hw_interrupts_restore(flags);
    return started;
}

static void check_count(const struct cpu *cpu)
{
    struct message detail = {0};
    const bool ran = measure(cpu->agent, "-s instructions", &detail);

    if (ran)
        message_add(&detail, "%lu counted, %u run", cpu->counts[0], LOOP_INSTRUCTIONS);
    verdict(ran && cpu->counts[0] >= LOOP_INSTRUCTIONS &&
                cpu->counts[0] <= LOOP_INSTRUCTIONS + LOOP_INSTRUCTIONS / 100,
            "known count", &detail);
}

static void check_samples(const struct cpu *cpu, const char *check, const char *options)
{
    struct message detail = {0};
    const bool ran = measure(cpu->agent, options, &detail);
    const uint64_t taken = samples_tally(&cpu->log, 0)->taken, due = cpu->counts[0] / SAMPLE_PERIOD;

    if (ran)
        message_add(&detail, "%lu taken, %lu due", taken, due);
    verdict(ran && taken && taken + 2 + due / 4 >= due && taken <= due + 2, check, &detail);
}

static void check_sources(const struct cpu *cpu)
{
    const struct cpu_description *found = &cpu->description;
    struct message detail = {0};

    message_add(&detail, "%s", pmu_health_text(found->health));
    if (found->health == PMU_ABSENT && cpu->timer.ability == SOURCE_SAMPLES)
        firmware_printf("NONE  detection: %s\n", detail.text);
    else
        verdict(found->health == PMU_WORKING, "detection", &detail);
    if (cpu->pmu.ability >= SOURCE_COUNTS_ONLY)
        check_count(cpu);
    if (cpu->pmu.ability == SOURCE_SAMPLES)
        check_samples(cpu, "overflow NMIs", "-e instructions -n 100000");
    if (cpu->timer.ability == SOURCE_SAMPLES && !(found->flags & CPU_PMU_IS_EMULATED))
        check_samples(cpu, "timer NMIs", "-e time -n 100000");
    else if (cpu->timer.ability != SOURCE_SAMPLES)
        firmware_printf("NONE  timer: %s\n", cpu->timer.obstacle.text);
}

bool run_selftest(const struct command_line *line)
{
    const struct snapshot before = take_snapshot();
    struct message detail = {0};
    const struct agent *agent = port_open(line, PORT_SELFTEST, &detail);

    if (agent) {
        describe(agent->cpus[0]);
        check_sources(agent->cpus[0]);
    } else {
        verdict(false, "start", &detail);
    }
    port_close(EXIT_STOPPED, 0);

    const struct snapshot after = take_snapshot();
    uint32_t same = 0;

    while (same < before.count && before.values[same] == after.values[same])
        same++;
    detail = (struct message){0};
    if (same == before.count)
        message_add(&detail, "%u registers are as they were", same);
    else
        message_add(&detail, "register %u was 0x%lx and is 0x%lx", same, before.values[same],
                    after.values[same]);
    verdict(same == before.count, "restoration", &detail);
    firmware_print(all_passed ? "The self-test passed.\n" : "The self-test failed.\n");
    return all_passed;
}
