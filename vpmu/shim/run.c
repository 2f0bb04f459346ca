/* The loop around VMRUN: it counts, times the PMIs, delivers NMIs and shares out the turns. */
#include "arch/x86_64/descriptors.h"
#include "vpmu/shim/shim.h"

#define HPET(offset)        (*(volatile uint64_t *)(uintptr_t)(0xFED00000u + (offset)))
#define MESSAGE_TO(apic_id) (APIC_PAGE + ((uint64_t)(apic_id) << 12))

enum {
    HPET_CONFIGURATION = 0x10,
    HPET_COUNTER = 0xF0,
    TIMER_CONFIGURATION = 0x140, /* comparator 2 */
    TIMER_COMPARATOR = 0x148,
    TIMER_MESSAGE = 0x150,
    TIMER_SENDS_NMI = 0x4004,
    NMI_MESSAGE = 0x400,
    HPET_TICK_NS = 10,

    TURN = 20000,   /* instructions */
    IDLE_TURN = 20, /* for a halted CPU to notice an interrupt, while others have work */
    LONGEST_RUN = 1 << 30,
    ALWAYS = INTERCEPT_NMI | INTERCEPT_RDPMC | INTERCEPT_CPUID | INTERCEPT_MSR,
};

void empty_guest(void) __attribute__((visibility("hidden")));

static uint64_t vmrun_ticks; /* across enter_guest, if the guest retires nothing */
static uint64_t hpet_origin; /* the TSC when the HPET's counter was 0 */
static volatile uint32_t turn_holder;
static struct vcpu *volatile last_holder;

void clock_start(struct vcpu *cpu)
{
    static struct vmcb empty;
    uint64_t registers[16] = {0}, times[2];
    const struct table_pointer gdtr = read_gdtr();

    empty = (struct vmcb){.intercepts = INTERCEPT_CPUID,
                          .more_intercepts = 1,
                          .address_space = 1,
                          .cs = {8, 0xA9B, UINT32_MAX, 0},
                          .ss = {16, 0xC93, UINT32_MAX, 0},
                          .gdtr = {.limit = gdtr.limit, .base = gdtr.base},
                          .efer = read_msr(MSR_EFER),
                          .cr0 = READ_CONTROL(cr0),
                          .cr3 = READ_CONTROL(cr3),
                          .cr4 = READ_CONTROL(cr4),
                          .flags = 0x2,
                          .rip = (uintptr_t)empty_guest};
    for (int turn = 0; turn < 4; turn++)
        yield(); /* the others finish going to sleep */
    enter_guest(&empty, registers, times);
    vmrun_ticks = times[1] - times[0];
    HPET(HPET_CONFIGURATION) |= 1;

    const uint64_t count = HPET(HPET_COUNTER);

    hpet_origin = __builtin_ia32_rdtsc() - count * HPET_TICK_NS;
    cpu->lead = 0;
}

/* Lets a pending NMI in, and returns whether there was one. */
static bool drain_nmi(void)
{
    const uint32_t before = nmis_taken;

    __asm__ volatile("stgi; nop; clgi" : : : "memory");
    return nmis_taken != before;
}

/* Runs at most `limit` instructions, or for 0 until something happens. Returns how many ran. */
static uint64_t run_for(struct vcpu *cpu, uint64_t limit)
{
    uint64_t times[2], deadline = UINT64_MAX, armed = 0;

    if (limit) {
        HPET(TIMER_MESSAGE) = MESSAGE_TO(cpu->apic_id) << 32 | NMI_MESSAGE;
        armed = __builtin_ia32_rdtsc();
        deadline = armed + cpu->lead + (limit << SHIM_ICOUNT_SHIFT);
        HPET(TIMER_COMPARATOR) = (deadline - hpet_origin) / HPET_TICK_NS;
        HPET(TIMER_CONFIGURATION) = TIMER_SENDS_NMI;
    }
    enter_guest(&cpu->vmcb, cpu->registers, times);

    const uint64_t elapsed = times[1] - times[0];
    const bool by_timer = cpu->vmcb.exit_code == EXIT_NMI;
    const uint64_t retired =
        elapsed > vmrun_ticks ? (elapsed - vmrun_ticks) >> SHIM_ICOUNT_SHIFT : 0;

    if (limit)
        HPET(TIMER_CONFIGURATION) = 0;

    const bool has_expired = __builtin_ia32_rdtsc() + (8 << SHIM_ICOUNT_SHIFT) >= deadline;

    /* The lead calibrates itself: a timer that comes early shows by how much. */
    if (limit && by_timer && has_expired && retired < limit && cpu->state == GUEST_RUNS)
        cpu->lead += (retired ? limit - retired : 1) << SHIM_ICOUNT_SHIFT;
    if (limit && !cpu->lead)
        cpu->lead = times[0] - armed;
    cpu->nmi_pending |= drain_nmi() && !has_expired;
    return retired;
}

static bool has_work(const struct vcpu *cpu)
{
    return cpu->state == GUEST_RUNS ||
           (cpu->state == GUEST_HALTED && cpu->nmi_pending && !cpu->nmi_blocked);
}

static bool wants_turn(const struct vcpu *cpu)
{
    return has_work(cpu) || (cpu->state == GUEST_HALTED && (cpu->vmcb.flags & FLAG_INTERRUPTS));
}

static struct vcpu *next_with(const struct vcpu *cpu, bool (*test)(const struct vcpu *))
{
    for (uint32_t step = 1; step < vcpu_count; step++) {
        if (test(&vcpus[(cpu->number + step) % vcpu_count]))
            return &vcpus[(cpu->number + step) % vcpu_count];
    }
    return NULL;
}

/* QEMU runs one CPU at a time, and PAUSE moves it on to the next. */
static void wait_for_turn(struct vcpu *cpu)
{
    while (turn_holder != cpu->number) {
        cpu->sleeps = true;
        __asm__ volatile("stgi; hlt; clgi" : : : "memory");
        cpu->sleeps = false;
    }
    while (last_holder && !last_holder->sleeps)
        yield();
    yield();
    drain_nmi();
}

static void pass_turn(struct vcpu *cpu, struct vcpu *next)
{
    last_holder = cpu;
    turn_holder = next->number;

    /* A message, unlike an IPI, leaves the guest its command register. */
    *(volatile uint32_t *)(MESSAGE_TO(next->apic_id)) = NMI_MESSAGE;
    wait_for_turn(cpu);
}

static void deliver_nmi(struct vcpu *cpu)
{
    cpu->nmi_pending = cpu->nmi_pending || vpmu_take_interrupt(&cpu->pmu);
    if (!cpu->nmi_pending || cpu->nmi_blocked || cpu->finishes_iret || cpu->steps ||
        cpu->vmcb.event)
        return;
    cpu->vmcb.rip += cpu->state == GUEST_HALTED;
    cpu->state = GUEST_RUNS;
    cpu->vmcb.event = INJECT_NMI;
    cpu->nmi_pending = false;
    cpu->nmi_blocked = true;
}

/* The guest really halts, so that an interrupt wakes it. None of that time is counted. */
static void run_halted(struct vcpu *cpu)
{
    const uint64_t rip = cpu->vmcb.rip;

    cpu->vmcb.intercepts = ALWAYS | INTERCEPT_INTERRUPT;
    run_for(cpu, next_with(cpu, has_work) ? IDLE_TURN : next_with(cpu, wants_turn) ? TURN : 0);
    cpu->vmcb.rip = rip;
    if (cpu->vmcb.exit_code == EXIT_INTERRUPT) {
        cpu->vmcb.rip++;
        cpu->state = GUEST_RUNS;
    }
}

enum {
    RING_CHECK_INSTRUCTIONS = 20000
};

static uint64_t run_awake(struct vcpu *cpu, uint64_t turn_left)
{
    struct vmcb *guest = &cpu->vmcb;
    const enum vpmu_ring ring = guest->privilege && !guest->event ? VPMU_USER : VPMU_KERNEL;
    const uint64_t in_kernel = vpmu_quiet_instructions(&cpu->pmu, VPMU_KERNEL);
    const uint64_t in_user = vpmu_quiet_instructions(&cpu->pmu, VPMU_USER);
    uint64_t limit = in_kernel < in_user ? in_kernel : in_user;

    /*
     * The ring is seen only at an exit. While a counter depends on it, interrupts and IRETs are
     * made to exit and then stepped over. SYSCALL and SYSRET cannot be, so look often as well.
     */
    const bool watches_ring = vpmu_depends_on_ring(&cpu->pmu);

    if (watches_ring && limit > RING_CHECK_INSTRUCTIONS)
        limit = RING_CHECK_INSTRUCTIONS;
    limit = limit < turn_left ? limit : turn_left;
    if (cpu->takes_interrupt || (cpu->finishes_iret && (cpu->nmi_pending || watches_ring)))
        limit = 1;
    guest->intercepts = ALWAYS | INTERCEPT_HLT;
    if ((cpu->nmi_blocked || watches_ring) && !cpu->finishes_iret)
        guest->intercepts |= INTERCEPT_IRET;
    if (watches_ring && ring == VPMU_USER && !cpu->takes_interrupt)
        guest->intercepts |= INTERCEPT_INTERRUPT;

    const uint64_t retired = run_for(cpu, limit == VPMU_NEVER   ? 0
                                          : limit < LONGEST_RUN ? limit
                                                                : LONGEST_RUN);

    /* An event that the exit cut short is delivered again. */
    guest->event = guest->exit_event >> 31 & 1 ? guest->exit_event : 0;
    guest->exit_event = 0;
    if (cpu->finishes_iret && retired)
        cpu->finishes_iret = cpu->nmi_blocked = false;
    cpu->takes_interrupt &= !retired;
    apic_to_model(cpu);
    vpmu_retire(&cpu->pmu, retired, guest->privilege && retired > 1000 ? VPMU_USER : ring);

    const uint64_t emulated = handle_exit(cpu);

    vpmu_retire(&cpu->pmu, emulated, guest->privilege ? VPMU_USER : VPMU_KERNEL);
    if (cpu->state == GUEST_HALTED)
        vpmu_halt(&cpu->pmu);
    apic_from_model(cpu);
    return retired + emulated;
}

void run_guest(struct vcpu *cpu)
{
    wait_for_turn(cpu);
    for (uint64_t used = 0;;) {
        if (cpu->must_reset_apic)
            apic_from_model(cpu);
        if (cpu->state != GUEST_AWAITS_STARTUP)
            deliver_nmi(cpu);
        if (cpu->state == GUEST_RUNS) {
            used += run_awake(cpu, next_with(cpu, wants_turn) ? TURN - used : VPMU_NEVER);
        } else if (cpu->state == GUEST_HALTED && (wants_turn(cpu) || !next_with(cpu, wants_turn))) {
            run_halted(cpu);
            used = cpu->state == GUEST_RUNS ? 0 : TURN;
        } else {
            used = TURN;
        }
        if (used >= TURN) {
            struct vcpu *next = cpu->steps ? NULL : next_with(cpu, wants_turn);

            used = 0;
            if (next)
                pass_turn(cpu, next);
        }
    }
}
