/*
 * What a CPU does to itself. No other starts, stops or reads its source, or edits its unwinder.
 *
 *     NEW -> IDLE <-> SAMPLING <-> UNSAMPLED        and from any of those, DETACHED -> IDLE
 */
#ifndef AGENT_CORE_CPU_H
#define AGENT_CORE_CPU_H

#include "agent/core/state.h"

enum {
    LATE_NMI_MS = 100,
    LEAVING_GRACE_MS = 25,
};

static inline bool cpu_is_attached(const struct cpu *cpu)
{
    return cpu->state >= CPU_IDLE;
}

static inline bool cpu_has_request(const struct cpu *cpu)
{
    return cpu->request != cpu->answer && cpu_is_attached(cpu);
}

/*
 * Firmware resets a CPU whose job takes too long, and after that an NMI would crash it. So the port
 * sets `leave_tsc` over LEAVING_GRACE_MS earlier. From then on the CPU leaves in its next NMI,
 * which the poll sends if no tick does. Once the grace is over too, nobody sends it one.
 */
static inline bool cpu_is_overdue(const struct cpu *cpu, uint64_t now)
{
    const uint64_t leave_tsc = cpu->leave_tsc;

    return leave_tsc && now >= leave_tsc;
}

/*
 * For the lock's holder. A CPU at rest has stopped, and cannot start until it is asked to, so its
 * part of the session may be read and set up.
 */
bool cpu_is_at_rest(const struct cpu *cpu);

/* The caller's CPU, if it was ever attached. */
struct cpu *cpu_current(const struct agent *agent);

/* With the lock. It takes this CPU's NMIs, and finds its sources the first time. */
bool cpu_attach(struct cpu *cpu, struct message *why);

/* Stops, and takes no more requests. Its NMIs stay ours. False if the CPU is claimed. */
bool cpu_leave(struct cpu *cpu);

/*
 * Carries out the latest request, if there is one. It never waits: if it has interrupted code that
 * has claimed the CPU, that code answers when it lets go.
 */
void cpu_answer(struct cpu *cpu);

/* The counts so far; returns how many. Unless it holds the lock, the caller is in the NMI. */
uint32_t cpu_read(const struct cpu *cpu, uint64_t counts[MAX_EVENTS]);

/* The same, for code that has only masked interrupts. */
uint32_t cpu_claim_and_read(struct cpu *cpu, uint64_t counts[MAX_EVENTS]);

/* Reads the source now and then, which guards against wrap-around and revives a lost interrupt. */
void cpu_guard_source(struct cpu *cpu, uint64_t now);

/*
 * With the lock, outside an NMI: between these two, the caller may use the CPU's sample log. The
 * first returns false if the CPU is not sampling, and then there is nothing to use it for.
 */
bool cpu_borrow_log(struct cpu *cpu);
void cpu_return_log(struct cpu *cpu, bool sample_again);

#endif
