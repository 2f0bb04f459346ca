/*
 * The guest uses the real local APIC. LVTPC is compared with the model's at each exit. With several
 * CPUs, writes are also trapped, since INIT, start-up and NMI IPIs must go through the shim.
 */
#include "vpmu/shim/shim.h"

enum {
    LOGICAL_ID = 0xD0,
    SPURIOUS = 0xF0,
    COMMAND = 0x300,
    DESTINATION = 0x310,
    FIRST_LVT = 0x320,
    LVTPC = 0x340,
    LAST_LVT = 0x370,
    LVT_MASKED = 0x10000,

    MODE_NMI = 4,
    MODE_INIT = 5,
    MODE_STARTUP = 6,
    COMMAND_LOGICAL = 1 << 11,
    COMMAND_ASSERTS = 1 << 14,

    PAGE_READABLE = 0x5, /* nested tables treat every access as the user's */
    PAGE_WRITABLE = 0x7,
    PAGE_LARGE = 0x80,
    DEBUG_EXCEPTION = 1 << 1,
    FLUSH_TLB = 1,
};

static uint64_t *apic_entry(struct vcpu *cpu)
{
    return &cpu->nested[3][APIC_PAGE >> 12 & 511];
}

void apic_trap_writes(struct vcpu *cpu)
{
    static uint64_t high[512] __attribute__((aligned(4096)));

    for (uint64_t index = 0; index < 512; index++) {
        cpu->nested[1][index] = index << 30 | PAGE_LARGE | PAGE_WRITABLE;
        cpu->nested[2][index] =
            (APIC_PAGE & 0xC0000000u) | index << 21 | PAGE_LARGE | PAGE_WRITABLE;
        cpu->nested[3][index] = (APIC_PAGE + (index << 12)) | PAGE_WRITABLE;
        high[index] = (index + 512) << 30 | PAGE_LARGE | PAGE_WRITABLE;
    }
    cpu->nested[0][0] = (uintptr_t)cpu->nested[1] | PAGE_WRITABLE;
    cpu->nested[0][1] = (uintptr_t)high | PAGE_WRITABLE; /* where OVMF puts 64-bit BARs */
    cpu->nested[1][APIC_PAGE >> 30] = (uintptr_t)cpu->nested[2] | PAGE_WRITABLE;
    cpu->nested[2][APIC_PAGE >> 21 & 511] = (uintptr_t)cpu->nested[3] | PAGE_WRITABLE;
    *apic_entry(cpu) = APIC_PAGE | PAGE_READABLE;
    cpu->vmcb.nested_paging = 1;
    cpu->vmcb.nested_cr3 = (uintptr_t)cpu->nested[0];
    cpu->vmcb.tlb_control = FLUSH_TLB;
}

static uint32_t *scratch(struct vcpu *cpu)
{
    return (uint32_t *)(cpu->apic_scratch + cpu->stepped_offset);
}

/* The write runs once, into a page of ours. That spares the shim an instruction decoder. */
void apic_begin_step(struct vcpu *cpu)
{
    cpu->steps = true;
    cpu->stepped_offset = cpu->vmcb.exit_info[1] & 0xFF0;
    cpu->stepped_flags = cpu->vmcb.flags;
    *scratch(cpu) = *apic(cpu->stepped_offset);
    *apic_entry(cpu) = (uintptr_t)cpu->apic_scratch | PAGE_WRITABLE;
    cpu->vmcb.flags = (cpu->vmcb.flags & ~(uint64_t)FLAG_INTERRUPTS) | FLAG_TRAP;
    cpu->vmcb.exception_intercepts = DEBUG_EXCEPTION;
}

static bool is_addressed(const struct vcpu *sender, const struct vcpu *cpu, uint32_t command)
{
    const uint32_t shorthand = command >> 18 & 3, destination = *apic(DESTINATION) >> 24;

    if (shorthand)
        return shorthand == 2 || (shorthand == 1) == (cpu == sender);
    if (command & COMMAND_LOGICAL)
        return cpu->logical_id & destination;
    return destination == UINT8_MAX || destination == cpu->apic_id;
}

static void send(const struct vcpu *sender, uint32_t command)
{
    const uint32_t mode = command >> 8 & 7;

    for (struct vcpu *cpu = vcpus; cpu < vcpus + vcpu_count; cpu++) {
        if (!is_addressed(sender, cpu, command))
            continue;
        if (mode == MODE_NMI) {
            cpu->nmi_pending = cpu->state != GUEST_AWAITS_STARTUP;
        } else if (mode == MODE_INIT && (command & COMMAND_ASSERTS) && cpu != sender) {
            cpu->state = GUEST_AWAITS_STARTUP;
            cpu->nmi_pending = cpu->nmi_blocked = cpu->finishes_iret = false;
            cpu->must_reset_apic = true;
            vpmu_init_signal(&cpu->pmu);
        } else if (mode == MODE_STARTUP && cpu->state == GUEST_AWAITS_STARTUP) {
            guest_reset_to_real_mode(cpu, (uint16_t)(command << 8), 0);
            cpu->state = GUEST_RUNS;
        }
    }
}

void apic_end_step(struct vcpu *cpu)
{
    const uint64_t kept = FLAG_INTERRUPTS | FLAG_TRAP;
    const uint32_t value = *scratch(cpu), mode = value >> 8 & 7;

    cpu->steps = false;
    cpu->vmcb.flags = (cpu->vmcb.flags & ~kept) | (cpu->stepped_flags & kept);
    cpu->vmcb.exception_intercepts = 0;
    cpu->vmcb.event = 0;
    *apic_entry(cpu) = APIC_PAGE | PAGE_READABLE;
    if (cpu->stepped_offset == COMMAND && mode >= MODE_NMI && mode <= MODE_STARTUP)
        send(cpu, value);
    else
        *apic(cpu->stepped_offset) = value;
    cpu->logical_id = *apic(LOGICAL_ID) >> 24;
    apic_to_model(cpu);
}

void apic_to_model(struct vcpu *cpu)
{
    const uint32_t svr = *apic(SPURIOUS), lvtpc = *apic(LVTPC);

    if (svr != cpu->seen_svr)
        vpmu_write_svr(&cpu->pmu, cpu->seen_svr = svr);
    if (lvtpc != cpu->seen_lvtpc)
        vpmu_write_lvtpc(&cpu->pmu, cpu->seen_lvtpc = lvtpc);
}

void apic_from_model(struct vcpu *cpu)
{
    if (cpu->must_reset_apic) {
        for (uint32_t offset = FIRST_LVT; offset <= LAST_LVT; offset += 0x10)
            *apic(offset) = LVT_MASKED;
        *apic(SPURIOUS) = cpu->seen_svr = cpu->pmu.svr;
        cpu->seen_lvtpc = LVT_MASKED;
        cpu->must_reset_apic = false;
    }
    if (cpu->pmu.lvtpc != cpu->seen_lvtpc)
        *apic(LVTPC) = cpu->seen_lvtpc = cpu->pmu.lvtpc;

    /* A PMI in a mode other than NMI is an ordinary interrupt from this CPU to itself. */
    if (cpu->pmu.ordinary_interrupts)
        *(volatile uint32_t *)(APIC_PAGE + ((uintptr_t)cpu->apic_id << 12)) =
            cpu->pmu.lvtpc & 0x7FF;
    cpu->pmu.ordinary_interrupts = 0;
}
