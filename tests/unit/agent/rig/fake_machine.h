/*
 * Stands in for agent/machine/, the drivers and the unwinder, so that the core, the log, the links
 * and the library run as they are. Each fake fails the run if it is used against its contract.
 */
#ifndef TESTS_UNIT_AGENT_RIG_FAKE_MACHINE_H
#define TESTS_UNIT_AGENT_RIG_FAKE_MACHINE_H

#include "agent/core/state.h"
#include "tests/unit/agent/rig/stepper.h"

enum {
    FAKE_TSC_HZ = 1000000000,
    FAKE_CODE_BYTES = 64,
    FAKE_FRAMES = 5, /* in a whole stack */
    FAKE_WIRE_BYTES = 1 << 20,
};

/* The offset of a sampled pc in its code says what the unwinder finds there. */
enum fake_place {
    IN_KNOWN_CODE,
    IN_NEW_CODE,
    IN_HARD_CODE, /* new, and too much work for one NMI */
};

enum fake_code {
    KERNEL,
    MODULE,
    HIDDEN, /* mapped without notice; only the port's search finds it */
    FAKE_CODES,
};

struct fake_source {
    unsigned cpu;
    struct source_counter *counters;
    uint32_t count;
    bool running, shared;
    uint32_t due;
    uint64_t total; /* grows by a period with each tick */
};

struct fake_cpu {
    struct fake_source pmu, timer;
    bool has_gate;
    uint64_t pc, pc_in_nmi;
    bool in_user_mode, has_foreign_nmi;
    unsigned foreign_nmis_passed_on;
};

struct fake_machine {
    /* A test may set these before pmckit_init(). */
    const struct link_ops *file_link;
    bool has_hidden_code, has_no_pmu, is_pmu_emulated, stop_expects_nmi, calls_from_own_handler;
    unsigned cpu_without_pmu, cpu_without_apic; /* plus 1 */
    const char *outer_options;
    uint32_t line_bytes_per_ms; /* 0 for any number */
    bool disk_is_full;

    uint64_t now, walk_ticks;
    bool has_system_error;
    unsigned user_reads_allowed;
    bool hidden_code_is_announced;
    struct fake_cpu cpus[MOST_ACTORS];

    /* The transport: what it has carried out, and what it is to bring in. */
    size_t sent;
    uint64_t line_free_at;
    const uint8_t *incoming;
    size_t incoming_size;
    bool line_is_open;
};

extern struct fake_machine fake;
extern uint8_t fake_wire[FAKE_WIRE_BYTES];
extern const uint8_t fake_code[FAKE_CODES][FAKE_CODE_BYTES];

static inline uint64_t fake_pc(enum fake_code code, enum fake_place place)
{
    return (uintptr_t)fake_code[code] + place;
}

/* The source that runs on that CPU, or NULL. */
struct fake_source *fake_running_source(unsigned cpu);

/* Overflows that CPU's sampled counters at `pc`. False if none is running. */
bool fake_tick(unsigned cpu, uint64_t pc);

/* For a stepper's plan. */
void fake_handle_nmi(unsigned actor);

/* fake_source.c */
void fake_find_sources(struct cpu *cpu);

#endif
