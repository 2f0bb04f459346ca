/* Who runs on each CPU, and with --per-thread, what each thread has counted. */
#ifndef AGENT_CORE_THREADS_H
#define AGENT_CORE_THREADS_H

#include "agent/core/state.h"

/* It lies in the kernel's memory. `stack` and `who` are fixed; the rest is the lock's. */
struct thread {
    struct stack_range stack;
    uint64_t who; /* as in struct sample_log */
    struct thread *next, **link;
    uint64_t counts[MAX_EVENTS];
};

/* Callers hold the agent's lock. */
void thread_create(struct agent *agent, struct thread *thread, int32_t pid, uint32_t tid,
                   struct stack_range stack);
void thread_name(struct agent *agent, const struct thread *thread, const char *name);
void thread_exit(struct agent *agent, struct thread *thread);
void process_create(struct agent *agent, int32_t pid, int32_t parent, const char *name);
void process_exit(struct agent *agent, int32_t pid);

/* At the start of a session, and once its CPUs have stopped. */
void threads_begin(struct agent *agent);
void threads_end(struct agent *agent);

/* On that CPU, with the lock: gives the thread that it runs what it has counted. */
void thread_charge(struct cpu *cpu);

/* On that CPU, with or without the lock. NULL is no thread. */
void thread_enter(struct cpu *cpu, struct thread *next);

#endif
