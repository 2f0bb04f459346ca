/* Threads that take turns by calling thread_yield(). Each CPU runs its own. */
#ifndef THREADS_H
#define THREADS_H

#include <pmckit.h>

#include "machine.h"

struct thread {
    char stack[STACK_BYTES] __attribute__((aligned(16)));
    void *saved;
    void (*run)(void);
    bool done;
    struct pmckit_thread profiled;
};

void thread_start(struct thread *thread, int32_t pid, const char *name, void (*run)(void));
void thread_yield(void);

/* Until all of them have returned. */
void threads_run(unsigned cpu, struct thread *threads, unsigned count);

#endif
