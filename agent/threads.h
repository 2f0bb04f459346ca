/* Who runs on each CPU, and with --per-thread, what each thread has counted. */
#ifndef AGENT_THREADS_H
#define AGENT_THREADS_H

#include "agent/cpu.h"
#include "pmckit.h"

/* What a struct pmckit_thread holds. */
struct __attribute__((may_alias)) thread {
    struct stack_range stack;
    uint64_t who; /* as in struct cpu */
    struct thread *next, **link;
    uint64_t counts[MAX_EVENTS];
};

_Static_assert(sizeof(struct thread) == sizeof(struct pmckit_thread), "pmckit.h");

/* Callers hold the agent's lock, except for thread_switch. */
void threads_forget(void);
void thread_create(struct thread *thread, int32_t pid, uint32_t tid, struct stack_range stack);
void thread_name(const struct thread *thread, const char *name);
void thread_exit(struct thread *thread);
void thread_switch(struct cpu *cpu, struct thread *next);
void process_create(int32_t pid, int32_t parent, const char *name);
void process_exit(int32_t pid);

/* At the start of a session, and once its CPUs have stopped. */
void threads_reset_counts(void);
void threads_report_counts(void);

#endif
