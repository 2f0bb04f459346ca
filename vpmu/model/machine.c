#include "vpmu/model/machine.h"

#include "vpmu/model/registers.h"

enum {
    APIC_BASE_MSR = 0x1B,
    FIRST_APIC_MSR = 0x800,
    APIC_SVR = 0xF0,
    APIC_COMMAND = 0x300,
    APIC_LVTPC = 0x340,
};

static void plan_foreign_nmi(struct vpmu_machine *machine)
{
    machine->foreign_due =
        machine->time + 1 + vpmu_random(&machine->pmu, 2 * machine->foreign_every);
}

void vpmu_machine_reset(struct vpmu_machine *machine, const struct vpmu_config *config,
                        unsigned cpu_number)
{
    *machine = (struct vpmu_machine){.max_step = 20};
    vpmu_reset(&machine->pmu, config, cpu_number);
    machine->at_reset = machine->pmu;
}

static void deliver(struct vpmu_machine *machine)
{
    if (machine->pmu.ordinary_interrupts)
        vpmu_violate(&machine->pmu, "a PMI arrived as an ordinary interrupt");
    for (;;) {
        /* One more NMI is latched while they are blocked, and any further ones are lost. */
        while (machine->in_nmi && vpmu_take_interrupt(&machine->pmu))
            machine->nmi_latched = true;
        if (machine->in_nmi || !(machine->nmi_latched || vpmu_take_interrupt(&machine->pmu)))
            return;
        machine->nmi_latched = false;
        machine->nmis++;
        machine->in_nmi = true;
        if (machine->nmi_handler)
            machine->nmi_handler(machine->context);
        else
            vpmu_violate(&machine->pmu, "an NMI arrived with no handler");
        machine->in_nmi = false;
    }
}

void vpmu_machine_foreign_nmi(struct vpmu_machine *machine, bool marked)
{
    machine->foreign_raised += marked && !machine->foreign_asserted;
    machine->foreign_asserted |= marked;
    machine->nmi_latched = true;
    deliver(machine);
}

bool vpmu_machine_serve_foreign(struct vpmu_machine *machine)
{
    const bool asserted = machine->foreign_asserted;

    machine->foreign_served += asserted;
    machine->foreign_asserted = false;
    return asserted;
}

static void run_in(struct vpmu_machine *machine, uint64_t instructions, enum vpmu_ring ring)
{
    const bool has_foreign = has_switch(&machine->pmu, VPMU_FOREIGN_NMIS) && machine->foreign_every;

    while (instructions) {
        uint64_t step = vpmu_quiet_instructions(&machine->pmu, ring);

        if (has_foreign && machine->foreign_due <= machine->time) {
            plan_foreign_nmi(machine);
            vpmu_machine_foreign_nmi(machine, true);
            continue;
        }
        if (has_foreign && machine->foreign_due - machine->time < step)
            step = machine->foreign_due - machine->time;
        step = step < instructions ? step : instructions;
        vpmu_retire(&machine->pmu, step, ring);
        machine->time += step;
        machine->handler_instructions += machine->in_nmi ? step : 0;
        instructions -= step;
        deliver(machine);
    }
}

void vpmu_machine_run(struct vpmu_machine *machine, uint64_t instructions)
{
    run_in(machine, instructions, machine->in_nmi ? VPMU_KERNEL : machine->ring);
}

void vpmu_machine_halt(struct vpmu_machine *machine, uint64_t duration)
{
    vpmu_halt(&machine->pmu);
    deliver(machine);
    machine->time += duration;
}

static void begin_access(struct vpmu_machine *machine)
{
    machine->handler_accesses += machine->in_nmi;
    run_in(machine, machine->max_step ? 1 + vpmu_random(&machine->pmu, machine->max_step) : 0,
           VPMU_KERNEL);
}

static enum vpmu_result end_access(struct vpmu_machine *machine, enum vpmu_result result)
{
    if (result != VPMU_DONE && machine->in_nmi)
        vpmu_violate(&machine->pmu, "a fault inside the NMI handler");
    return result == VPMU_NOT_MINE ? VPMU_GENERAL_PROTECTION : result;
}

static uint32_t read_apic(const struct vpmu_machine *machine, uint32_t offset)
{
    return offset == APIC_SVR ? machine->pmu.svr : offset == APIC_LVTPC ? machine->pmu.lvtpc : 0;
}

static void write_apic(struct vpmu_machine *machine, uint32_t offset, uint32_t value)
{
    if (offset == APIC_SVR)
        vpmu_write_svr(&machine->pmu, value);
    else if (offset == APIC_LVTPC)
        vpmu_write_lvtpc(&machine->pmu, value);
    else if (offset == APIC_COMMAND && (value & 0x700) == LVT_NMI)
        vpmu_machine_foreign_nmi(machine, false);
}

static bool is_apic_msr(const struct vpmu_machine *machine, uint32_t msr)
{
    return has_switch(&machine->pmu, VPMU_X2APIC) && msr - FIRST_APIC_MSR < 0x100;
}

enum vpmu_result vpmu_machine_read_msr(struct vpmu_machine *machine, uint32_t msr, uint64_t *value)
{
    begin_access(machine);
    if (msr == APIC_BASE_MSR)
        *value = VPMU_APIC_BASE | BIT(11) | (has_switch(&machine->pmu, VPMU_X2APIC) ? BIT(10) : 0);
    else if (is_apic_msr(machine, msr))
        *value = read_apic(machine, (msr - FIRST_APIC_MSR) * 16);
    else
        return end_access(machine, vpmu_read_msr(&machine->pmu, msr, value));
    return VPMU_DONE;
}

enum vpmu_result vpmu_machine_write_msr(struct vpmu_machine *machine, uint32_t msr, uint64_t value)
{
    begin_access(machine);
    if (!is_apic_msr(machine, msr))
        return end_access(machine, vpmu_write_msr(&machine->pmu, msr, value));
    write_apic(machine, (msr - FIRST_APIC_MSR) * 16, (uint32_t)value);
    return VPMU_DONE;
}

enum vpmu_result vpmu_machine_rdpmc(struct vpmu_machine *machine, uint32_t index, uint64_t *value)
{
    begin_access(machine);
    return end_access(machine, vpmu_rdpmc(&machine->pmu, index, value));
}

static void use_apic_page(struct vpmu_machine *machine)
{
    begin_access(machine);
    if (has_switch(&machine->pmu, VPMU_X2APIC))
        vpmu_violate(&machine->pmu, "the APIC's page was used in x2APIC mode");
}

uint32_t vpmu_machine_read_apic(struct vpmu_machine *machine, uint32_t offset)
{
    use_apic_page(machine);
    return read_apic(machine, offset);
}

void vpmu_machine_write_apic(struct vpmu_machine *machine, uint32_t offset, uint32_t value)
{
    use_apic_page(machine);
    write_apic(machine, offset, value);
}

const char *vpmu_machine_check_released(const struct vpmu_machine *machine)
{
    const struct vpmu *now = &machine->pmu, *then = &machine->at_reset;

    if (now->violation)
        return now->violation;
    for (unsigned number = 0; number < VPMU_COUNTERS; number++) {
        if (now->counters[number].select != then->counters[number].select)
            return "an event select was not restored";
        if (now->counters[number].value != then->counters[number].value &&
            !(now->owned & BIT(number)))
            return "a counter's value was not restored";
    }
    if (now->global_control != then->global_control || now->fixed_control != then->fixed_control)
        return "a control register was not restored";
    if (now->global_status & ~then->global_status & ~now->owned)
        return "a status bit was left set";
    return now->lvtpc != then->lvtpc || now->svr != then->svr ? "LVTPC or SVR was not restored"
                                                              : NULL;
}
