/*
 * A hypervisor just thick enough to give a guest of QEMU's emulator a PMU. With icount the TSC
 * counts instructions, so the time across VMRUN is what the guest retired. An HPET comparator ends
 * each run where the model wants a PMI. CPUs take turns, since they all share that one clock.
 */
#ifndef VPMU_SHIM_SHIM_H
#define VPMU_SHIM_SHIM_H

#include "vpmu/model/pmu.h"
#include "vpmu/shim/layout.h"
#include "vpmu/shim/svm.h"

#define APIC_PAGE 0xFEE00000u

enum {
    GUEST_RCX = 1,
    GUEST_RDX = 2,
    GUEST_RBX = 3,
};

enum guest_state {
    GUEST_RUNS,
    GUEST_HALTED,
    GUEST_AWAITS_STARTUP,
};

struct vcpu {
    struct vmcb vmcb;
    uint8_t host_save[4096], apic_scratch[4096];
    uint64_t nested[4][512]; /* the top table, and those on the way to the APIC's page */
    uint64_t registers[16];  /* by number, but for rax and rsp */

    struct vpmu pmu;
    uint32_t number, apic_id, logical_id;
    enum guest_state state;
    bool nmi_pending, nmi_blocked;
    bool finishes_iret;   /* NMIs are unblocked once it has run */
    bool takes_interrupt; /* next, and so must not exit for it again */
    bool must_reset_apic;
    uint32_t seen_lvtpc, seen_svr;

    bool steps; /* over a write to the APIC */
    uint32_t stepped_offset;
    uint64_t stepped_flags;

    volatile bool sleeps;
    uint64_t lead; /* TSC ticks from arming the timer to the guest's first instruction */
};

extern struct vcpu vcpus[SHIM_MAX_CPUS];
extern uint32_t vcpu_count;

static inline volatile uint32_t *apic(uint32_t offset)
{
    return (volatile uint32_t *)(uintptr_t)(APIC_PAGE + offset);
}

static inline uint64_t read_msr(uint32_t msr)
{
    uint64_t low, high;

    __asm__ volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(msr));
    return high << 32 | low;
}

static inline void write_msr(uint32_t msr, uint64_t value)
{
    __asm__ volatile("wrmsr" : : "c"(msr), "a"(value), "d"(value >> 32) : "memory");
}

static inline void yield(void)
{
    __asm__ volatile("pause" : : : "memory");
}

/* switch.S: runs the guest to its next exit, and gives the TSC before and after. */
void enter_guest(struct vmcb *vmcb, uint64_t registers[16], uint64_t times[2]);
extern volatile uint32_t nmis_taken;

/* vcpu.c */
void guest_reset_to_real_mode(struct vcpu *cpu, uint16_t segment, uint16_t offset);

/* run.c */
void clock_start(struct vcpu *cpu);
_Noreturn void run_guest(struct vcpu *cpu);

/* exits.c: returns the instructions that it carried out for the guest. */
uint64_t handle_exit(struct vcpu *cpu);

/* apic.c */
void apic_trap_writes(struct vcpu *cpu);
void apic_begin_step(struct vcpu *cpu);
void apic_end_step(struct vcpu *cpu);
void apic_to_model(struct vcpu *cpu);
void apic_from_model(struct vcpu *cpu);

#endif
