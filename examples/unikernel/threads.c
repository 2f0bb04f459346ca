#include "threads.h"

enum {
    SAVED_REGISTERS = 6
};

static void *scheduler_stacks[CPUS];

static struct thread *running[CPUS];

static unsigned this_cpu(void)
{
    const char *here = __builtin_frame_address(0);

    return running[1] && here >= running[1]->stack && here < running[1]->stack + STACK_BYTES;
}

void thread_yield(void)
{
    const unsigned cpu = this_cpu();

    switch_stack(&running[cpu]->saved, scheduler_stacks[cpu]);
}

static void thread_main(void)
{
    struct thread *thread = running[this_cpu()];

    thread->run();
    thread->done = true;
    thread_yield();
}

void thread_start(struct thread *thread, int32_t pid, const char *name, void (*run)(void))
{
    static uint32_t last_tid;
    void (**entry)(void) = (void (**)(void))(thread->stack + STACK_BYTES) - 2;

    *entry = thread_main;
    thread->saved = entry - SAVED_REGISTERS;
    thread->run = run;
    pmckit_thread_create(&thread->profiled, pid, ++last_tid, name,
                         (struct pmckit_range){thread->stack, thread->stack + STACK_BYTES});
}

void threads_run(unsigned cpu, struct thread *threads, unsigned count)
{
    for (unsigned left = count, next = 0; left; next = (next + 1) % count) {
        if (threads[next].done)
            continue;
        running[cpu] = &threads[next];
        pmckit_thread_switch(cpu, &threads[next].profiled);
        switch_stack(&scheduler_stacks[cpu], threads[next].saved);
        pmckit_thread_switch(cpu, NULL);
        if (threads[next].done) {
            pmckit_thread_exit(&threads[next].profiled);
            left--;
        }
    }
}
