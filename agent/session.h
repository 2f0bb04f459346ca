/*
 * A session is one run of sampling and counting, from an initialize record to a close record.
 * Callers hold the agent's lock, as links and control messages do. All of this may run in an NMI.
 */
#ifndef AGENT_SESSION_H
#define AGENT_SESSION_H

#include "agent/options.h"
#include "drivers/source.h"

/* Start on every CPU. If it refuses, nothing has changed. A running session is refused too. */
bool session_start(const struct session_options *options, struct message *why);

/* Stop on every CPU and close the log. The final counts stay readable. */
void session_stop(enum exit_reason reason, uint64_t status);

bool session_is_running(void);

/* The running or the last session's options, with the default event and rates filled in. */
const struct session_options *session_options(void);

/* Have each CPU bring its counts up to date. */
void session_refresh_counts(void);

/* As of the last refresh or stop. */
uint64_t session_count(uint32_t cpu, uint32_t event);

uint32_t session_cpu_count(void);

/* What the first CPU's probes found. */
enum source_ability session_ability(enum sample_source kind);

/* Write the initialize record and the live events, images and threads again, for a late reader. */
void session_repeat_standing_records(void);

#endif
