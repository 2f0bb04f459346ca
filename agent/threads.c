#include "agent/threads.h"

#include "agent/agent.h"
#include "agent/journal.h"
#include "agent/session.h"

static const struct stack_range no_stack;
static struct thread *threads;

static int32_t pid_of(const struct thread *thread)
{
    return (int32_t)(uint32_t)thread->who;
}

static uint32_t tid_of(const struct thread *thread)
{
    return (uint32_t)(thread->who >> 32);
}

#define HEADER(type, record) pmclog_make_header(type, sizeof(record), hw_rdtsc())

void threads_forget(void)
{
    threads = NULL;
}

void thread_create(struct thread *thread, int32_t pid, uint32_t tid, struct stack_range stack)
{
    *thread = (struct thread){stack, (uint64_t)tid << 32 | (uint32_t)pid, threads, &threads, {0}};
    if (threads)
        threads->link = &thread->next;
    threads = thread;
}

void thread_name(const struct thread *thread, const char *name)
{
    struct pmclog_thread_create record = {.header = HEADER(PMCLOG_THREAD_CREATE, record),
                                          .tid = tid_of(thread),
                                          .pid = pid_of(thread)};

    span_copy(record.name, sizeof record.name, span_of(name));
    journal_add_record(&record.header);
}

static void report_counts(const struct thread *thread)
{
    for (uint32_t i = 0;
         session.running && session.options.per_thread && i < session.options.event_count; i++) {
        const struct extension_thread_count count = {event_pmcid(i), tid_of(thread), pid_of(thread),
                                                     thread->counts[i]};

        journal_add(EXTENSION_THREAD_COUNT, &count, sizeof count);
    }
}

void thread_exit(struct thread *thread)
{
    const struct pmclog_thread_exit record = {HEADER(PMCLOG_THREAD_EXIT, record), tid_of(thread),
                                              0};

    if (!thread->link)
        return;
    report_counts(thread);
    journal_add_record(&record.header);
    *thread->link = thread->next;
    if (thread->next)
        thread->next->link = thread->link;
    thread->link = NULL;
}

void process_create(int32_t pid, int32_t parent, const char *name)
{
    struct pmclog_process_create record = {.header = HEADER(PMCLOG_PROCESS_CREATE, record),
                                           .pid = pid};
    const struct pmclog_fork fork = {HEADER(PMCLOG_FORK, fork), parent, pid};

    if (parent)
        journal_add_record(&fork.header);
    span_copy(record.name, sizeof record.name, span_of(name));
    journal_add_record(&record.header);
}

void process_exit(int32_t pid)
{
    const struct pmclog_system_exit record = {HEADER(PMCLOG_SYSTEM_EXIT, record), pid, 0};

    journal_add_record(&record.header);
}

/* Gives the running thread what the CPU has counted since the last switch. */
static void charge(struct cpu *cpu, bool log)
{
    struct thread *thread = cpu->thread;

    for (uint32_t i = 0; i < session.options.event_count; i++) {
        const uint64_t count = cpu->counts[i], counted = count - cpu->counts_at_switch[i];

        cpu->counts_at_switch[i] = count;
        if (!thread)
            continue;
        thread->counts[i] += counted;
        if (log) {
            const struct pmclog_switch record = {HEADER(PMCLOG_SWITCH, record),
                                                 counted,
                                                 event_pmcid(i),
                                                 pid_of(thread),
                                                 tid_of(thread),
                                                 0};

            journal_add_record(&record.header);
        }
    }
}

void thread_switch(struct cpu *cpu, struct thread *next)
{
    /* The lock keeps a stop on another CPU from charging the same events. */
    if (session.running && session.options.per_thread) {
        const uint64_t flags = agent_lock();

        cpu_obey(cpu, REQUEST_READ);
        charge(cpu, session.options.log_switches);
        cpu->thread = next;
        agent_unlock(flags);
    }
    cpu->thread = next;
    __atomic_store_n(&cpu->who, next ? next->who : (uint32_t)PMCLOG_KERNEL_PID, __ATOMIC_RELAXED);
    __atomic_store_n(&cpu->unwinder.thread_stack, next ? &next->stack : &no_stack,
                     __ATOMIC_RELAXED);
    __atomic_store_n(&cpu->unwinder.stack, next ? &next->stack : &no_stack, __ATOMIC_SEQ_CST);
}

void threads_reset_counts(void)
{
    for (struct thread *thread = threads; thread; thread = thread->next)
        __builtin_memset(thread->counts, 0, sizeof thread->counts);
}

void threads_report_counts(void)
{
    for (uint32_t index = 0; session.options.per_thread && index < agent.geometry.cpu_count;
         index++)
        charge(agent.cpus[index], session.options.log_switches);
    for (const struct thread *thread = threads; thread; thread = thread->next)
        report_counts(thread);
}
