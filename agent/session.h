/*
 * A session is one run of sampling and counting, from an initialize record to a close record.
 * Callers hold the agent's lock, as links and control messages do. All of this may run in an NMI.
 */
#ifndef AGENT_SESSION_H
#define AGENT_SESSION_H

#include "agent/cpu.h"
#include "agent/options.h"

/* The running or the last session. */
struct session {
    struct session_options options; /* with the default event and rates filled in */
    enum sample_source source;
    bool running, paused;
    uint64_t start_tsc, end_tsc, next_interval_tsc;
    struct extension_exit exit;
};

extern struct session session;

/*
 * Begins a session, paused, so that the caller can let the first records leave. If it refuses,
 * nothing has changed. A running session is refused too.
 */
bool session_start(const struct session_options *options, struct message *why);

/* Stop on every CPU and close the log. The final counts stay readable. */
void session_stop(enum exit_reason reason, uint64_t status);

/* Have each CPU bring its `counts` up to date. */
void session_refresh_counts(void);

/* A paused session neither samples nor counts. */
void session_pause(bool paused);

/* Ends the session when its time is up, and writes the counts at each interval. */
void session_keep_time(uint64_t now);

/* Starts a CPU that has just been attached, if a session is running. */
void session_admit(struct cpu *cpu);

/* Writes a whole log that says why there is no session. */
void session_report_failure(const struct message *why, uint64_t status);

#endif
