/*
 * A CPU around the PMU model, for running a driver in a host test: local APIC, NMI blocking, other
 * sources of NMIs, and time. Each access first retires a seeded 1 to `max_step` instructions, and
 * NMIs are delivered, by calling `nmi_handler`, between any two of them.
 */
#ifndef VPMU_MODEL_MACHINE_H
#define VPMU_MODEL_MACHINE_H

#include "vpmu/model/pmu.h"

#define VPMU_APIC_BASE 0xFEE00000u

struct vpmu_machine {
    struct vpmu pmu, at_reset;

    /* For the test to set after vpmu_machine_reset. */
    void (*nmi_handler)(void *context); /* its return is the IRET; an NMI without one: violation */
    void *context;
    enum vpmu_ring ring;    /* of vpmu_machine_run; accesses and the handler are in ring 0 */
    unsigned max_step;      /* 20 at first; 0 makes accesses free */
    uint64_t foreign_every; /* VPMU_FOREIGN_NMIS: mean instructions between them; 0 for none */

    uint64_t time; /* instructions, plus time spent halted: use it as the TSC */
    bool in_nmi;
    bool nmi_latched;
    uint64_t foreign_due;
    bool foreign_asserted; /* port 0x61 bit 7, until vpmu_machine_serve_foreign */

    uint64_t nmis, foreign_raised, foreign_served;
    uint64_t handler_accesses;     /* MSR, RDPMC and APIC accesses made in the handler */
    uint64_t handler_instructions; /* retired in the handler */
};

void vpmu_machine_reset(struct vpmu_machine *machine, const struct vpmu_config *config,
                        unsigned cpu_number);

/* Runs the workload, or in the handler its own work. Handlers' instructions come on top. */
void vpmu_machine_run(struct vpmu_machine *machine, uint64_t instructions);

/* Lets `duration` pass in HLT. */
void vpmu_machine_halt(struct vpmu_machine *machine, uint64_t duration);

/*
 * Beyond the PMU's own MSRs there are APIC_BASE and, in x2APIC mode, the APIC's. Any other is a
 * #GP. A fault in the handler is a violation; elsewhere the caller knows whether it was guarded.
 */
enum vpmu_result vpmu_machine_read_msr(struct vpmu_machine *machine, uint32_t msr, uint64_t *value);
enum vpmu_result vpmu_machine_write_msr(struct vpmu_machine *machine, uint32_t msr, uint64_t value);
enum vpmu_result vpmu_machine_rdpmc(struct vpmu_machine *machine, uint32_t index, uint64_t *value);

/* The xAPIC page, by offset: ID, version, SVR and LVTPC. Using it in x2APIC mode is a violation. */
uint32_t vpmu_machine_read_apic(struct vpmu_machine *machine, uint32_t offset);
void vpmu_machine_write_apic(struct vpmu_machine *machine, uint32_t offset, uint32_t value);

/* An NMI from elsewhere, now. If `marked`, it sets `foreign_asserted`, as the seeded ones do. */
void vpmu_machine_foreign_nmi(struct vpmu_machine *machine, bool marked);

/* What the previous owner of the NMI vector does. False if nothing was asserted. */
bool vpmu_machine_serve_foreign(struct vpmu_machine *machine);

/*
 * NULL if the PMU is as a stopped driver must leave it: selects, controls, LVTPC and SVR as at
 * reset, and no new status bit. Otherwise what differs, or an earlier violation.
 */
const char *vpmu_machine_check_released(const struct vpmu_machine *machine);

#endif
