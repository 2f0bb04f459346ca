#include "agent/core/threads.h"

#include "agent/core/cpu.h"

#define HEADER(type, record) pmclog_make_header(type, sizeof(record), agent_now(agent))

static int32_t pid_of(const struct thread *thread)
{
    return (int32_t)(uint32_t)thread->who;
}

static uint32_t tid_of(const struct thread *thread)
{
    return (uint32_t)(thread->who >> 32);
}

void thread_create(struct agent *agent, struct thread *thread, int32_t pid, uint32_t tid,
                   struct stack_range stack)
{
    *thread = (struct thread){.stack = stack,
                              .who = (uint64_t)tid << 32 | (uint32_t)pid,
                              .next = agent->threads,
                              .link = &agent->threads};
    if (thread->next)
        thread->next->link = &thread->next;
    agent->threads = thread;
}

void thread_name(struct agent *agent, const struct thread *thread, const char *name)
{
    struct pmclog_thread_create record = {.header = HEADER(PMCLOG_THREAD_CREATE, record),
                                          .tid = tid_of(thread),
                                          .pid = pid_of(thread)};

    span_copy(record.name, sizeof record.name, span_of(name));
    journal_add_record(&agent->journal, &record.header);
}

static void report_counts(struct agent *agent, const struct thread *thread)
{
    for (uint32_t i = 0; agent->counts_threads && i < agent->session.options.event_count; i++) {
        const struct extension_thread_count count = {event_pmcid(i), tid_of(thread), pid_of(thread),
                                                     thread->counts[i]};

        journal_add(&agent->journal, EXTENSION_THREAD_COUNT, &count, sizeof count,
                    agent_now(agent));
    }
}

void thread_exit(struct agent *agent, struct thread *thread)
{
    const struct pmclog_thread_exit record = {HEADER(PMCLOG_THREAD_EXIT, record), tid_of(thread),
                                              0};

    if (!thread->link)
        return;
    report_counts(agent, thread);
    journal_add_record(&agent->journal, &record.header);
    *thread->link = thread->next;
    if (thread->next)
        thread->next->link = thread->link;
    thread->link = NULL;
}

void process_create(struct agent *agent, int32_t pid, int32_t parent, const char *name)
{
    struct pmclog_process_create record = {.header = HEADER(PMCLOG_PROCESS_CREATE, record),
                                           .pid = pid};
    const struct pmclog_fork fork = {HEADER(PMCLOG_FORK, fork), parent, pid};

    if (parent)
        journal_add_record(&agent->journal, &fork.header);
    span_copy(record.name, sizeof record.name, span_of(name));
    journal_add_record(&agent->journal, &record.header);
}

void process_exit(struct agent *agent, int32_t pid)
{
    const struct pmclog_system_exit record = {HEADER(PMCLOG_SYSTEM_EXIT, record), pid, 0};

    journal_add_record(&agent->journal, &record.header);
}

static void charge(struct cpu *cpu, uint32_t event, uint64_t count)
{
    struct agent *agent = cpu->agent;
    struct thread *thread = cpu->thread;
    const uint64_t counted = count - cpu->counts_at_switch[event];

    cpu->counts_at_switch[event] = count;
    if (!thread)
        return;
    thread->counts[event] += counted;
    if (agent->session.options.log_switches) {
        const struct pmclog_switch record = {HEADER(PMCLOG_SWITCH, record),
                                             counted,
                                             event_pmcid(event),
                                             pid_of(thread),
                                             tid_of(thread),
                                             0};

        journal_add_record(&agent->journal, &record.header);
    }
}

static bool is_charged(const struct cpu *cpu)
{
    return cpu->agent->counts_threads && cpu->role == ROLE_ENLISTED;
}

void thread_charge(struct cpu *cpu)
{
    uint64_t counts[MAX_EVENTS];
    const uint32_t count = is_charged(cpu) ? cpu_read(cpu, counts) : 0;

    for (uint32_t i = 0; i < count; i++)
        charge(cpu, i, counts[i]);
}

void thread_enter(struct cpu *cpu, struct thread *next)
{
    static const struct thread nobody = {.who = (uint32_t)PMCLOG_KERNEL_PID};
    const struct thread *shown = next ? next : &nobody;

    atomic_store_explicit(&cpu->thread, next, memory_order_release);
    atomic_store_explicit(&cpu->log.who, shown->who, memory_order_relaxed);
    __atomic_store_n(&cpu->log.unwinder.thread_stack, &shown->stack, __ATOMIC_RELAXED);
    __atomic_store_n(&cpu->log.unwinder.stack, &shown->stack, __ATOMIC_SEQ_CST);
}

void threads_begin(struct agent *agent)
{
    for (struct thread *thread = agent->threads; thread; thread = thread->next)
        __builtin_memset(thread->counts, 0, sizeof thread->counts);
    agent->counts_threads = agent->session.options.per_thread;
}

void threads_end(struct agent *agent)
{
    each_cpu (cpu, agent) {
        for (uint32_t i = 0; is_charged(cpu) && cpu_is_at_rest(cpu) && i < cpu->event_count; i++)
            charge(cpu, i, cpu->counts[i]);
    }
    for (const struct thread *thread = agent->threads; thread; thread = thread->next)
        report_counts(agent, thread);
    agent->counts_threads = false;
}
