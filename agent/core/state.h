/*
 * The agent's whole state, with each field under the name of its owner.
 * docs/internals/agent.md says who may touch what, and when.
 */
#ifndef AGENT_CORE_STATE_H
#define AGENT_CORE_STATE_H

#include "agent/core/pace.h"
#include "agent/core/port.h"
#include "agent/link/link.h"
#include "agent/log/journal.h"
#include "agent/log/samples.h"

enum cpu_state {
    CPU_NEW,       /* never attached */
    CPU_DETACHED,  /* it takes no requests */
    CPU_IDLE,      /* attached, and its source is stopped */
    CPU_UNSAMPLED, /* its source runs, but the code below the NMI is using the sample log */
    CPU_SAMPLING,
};

enum cpu_role {
    ROLE_NONE,     /* it has not been attached in this session */
    ROLE_ENLISTED, /* its source is set up for the session's events */
    ROLE_LEFT_OUT, /* and the log says why */
};

/* A request is a number that differs from the last. Its lowest bit has the source run. */
enum {
    REQUEST_RUN = 1,
    REQUEST_STEP = 2,
};

/* A source as one CPU found it. */
struct cpu_source {
    const struct source_ops *ops;
    void *state;
    enum source_ability ability;
    struct message obstacle; /* why it cannot sample */
};

struct cpu {
    /* Fixed from its first attachment on. */
    struct agent *agent;
    void *machine;
    uint32_t index, hardware_id;

    /* Its own. Others only read `state`, `answer` and `leave_tsc`. */
    _Atomic enum cpu_state state;
    _Atomic uint32_t answer; /* the last request that it has carried out */
    atomic_bool claimed;     /* code on this CPU is using the source, so an NMI must not answer */
    bool must_linger;        /* the source said that an NMI may still come */
    bool saw_system_error;
    uint32_t starts; /* of its source */
    uint32_t repeats_seen;
    uint64_t chore_tsc, guard_tsc;
    uint64_t forgive_tsc; /* until then, an NMI with no cause is taken to be a late one of ours */
    _Atomic uint64_t leave_tsc; /* see cpu_is_overdue(); 0 for never */
    struct thread *_Atomic thread;

    /* Until then, an NMI has only a plain sample to take. Anyone may set it to 0. */
    _Atomic uint64_t plain_until;

    /* The lock's. The CPU reads the atomic ones. */
    _Atomic uint32_t request;
    _Atomic uint64_t stale_start, stale_end; /* code that it is to forget */
    _Atomic uint64_t nudged_until; /* an NMI that announces a request may come till then */
    uint64_t asked_tsc;            /* of the oldest request that it has not answered */
    enum cpu_role role;
    uint64_t counts_at_switch[MAX_EVENTS];

    /* Its own, but the lock's while it is at rest: see cpu_is_at_rest(). */
    const struct cpu_source *_Atomic source; /* the one that gets the NMIs; never NULL */
    _Atomic uint32_t event_count;            /* 0 unless it is enlisted */
    _Atomic uint64_t counts[MAX_EVENTS];     /* as of its last answer */
    struct load load;
    struct pace paces[MAX_EVENTS];
    struct source_counter counters[MAX_EVENTS];
    struct sample_log log;

    /* Fixed from its first attachment on. They are last because no sample reads them. */
    struct cpu_description description;
    struct cpu_source pmu, timer;
};

enum session_state {
    SESSION_OVER, /* or there has been none */
    SESSION_PAUSED,
    SESSION_RUNNING,
    SESSION_STOPPING, /* the log is closed once every CPU has answered */
    SESSION_SHUT,     /* the agent is gone, and there will be no other */
};

/* One run of sampling and counting, from an initialize record to a close record. */
struct session {
    enum session_state state;
    struct session_options options; /* with the defaults filled in */
    uint64_t periods[MAX_EVENTS];   /* that it started with */
    uint64_t start_tsc, end_tsc, interval_tsc;
    bool owes_counts; /* of an interval, once every CPU has answered */
    struct extension_exit exit;
};

/* What became of a control request. Its reply may have to wait for the CPUs. */
struct control_outcome {
    bool ok;
    uint32_t cpu; /* that the reply describes */
    struct message why;
};

struct agent_setup {
    const struct machine_ops *machine;
    const struct port_ops *port;
    struct link_settings link;
    const struct unwind_space *space;

    void *memory; /* for everything but a buffer that the host shares */
    size_t memory_size;
    void *buffer; /* that the host shares, or NULL */
    uint64_t buffer_size;
    uint32_t ring_size; /* 0 for as much as fits */
    uint32_t cpu_count;

    uint64_t tsc_hz; /* 0 if unknown */
    int64_t wall_seconds;
    uint16_t writer_flags; /* enum writer_flags */
};

struct agent {
    /* Fixed from agent_init() on. */
    struct agent_setup setup;
    uint64_t tsc_hz; /* a guess on the high side if the true rate is unknown */
    struct buffer buffer;
    void *link;

    /* Anyone's. */
    atomic_bool locked;
    atomic_bool answered; /* a CPU has answered since the lock's holder last looked */
    atomic_bool storing;  /* the link's `store` is running */

    /* The lock's. CPUs read the atomic ones. */
    bool asking;                /* some request may not have been answered yet */
    _Atomic uint64_t due_tsc;   /* of the session's end, or of its next counts */
    _Atomic uint32_t repeats;   /* how often a late reader has been given a new log */
    atomic_bool counts_threads; /* a thread switch needs the lock */
    struct thread *threads;
    struct journal journal;
    struct session session;
    bool owes_reply;
    struct control_outcome outcome;
    struct session_options asked_options; /* too large for the NMI's stack */

    struct cpu *cpus[MAX_CPUS]; /* fixed */
};

static inline uint64_t agent_now(const struct agent *agent)
{
    return agent->setup.machine->now();
}

static inline uint64_t agent_ticks(const struct agent *agent, uint64_t milliseconds)
{
    return agent->tsc_hz / 1000 * milliseconds;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `cpu` is a name that it declares */
#define each_cpu(cpu, agent)                                                                       \
    for (struct cpu *const *next_ = (agent)->cpus, *cpu;                                           \
         next_ < (agent)->cpus + (agent)->setup.cpu_count && (cpu = *next_, true); next_++)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
