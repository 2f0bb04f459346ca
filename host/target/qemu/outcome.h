/* Decides how a guest's run ended, from what the agent, the console and QEMU each saw. */
#ifndef HOST_TARGET_QEMU_OUTCOME_H
#define HOST_TARGET_QEMU_OUTCOME_H

#include "host/feed/exception_dump.h"
#include "host/target/qemu/dead_end.h"
#include "host/target/qemu/process.h"

enum {
    AGENT_START_SECONDS = 90 /* without --timeout */
};

/* Why the host ended the run. The first cause holds, whatever the guest does while it is stopped.
 */
enum stop_cause {
    STOP_NONE,
    STOP_TEXT_SEEN,
    STOP_EXCEPTION,
    STOP_DEAD_END,
    STOP_SELFTEST_PASSED,
    STOP_SELFTEST_FAILED,
    STOP_TIMEOUT,
    STOP_NO_AGENT,
    STOP_KVM_FAILED,
    STOP_ASKED, /* by a signal or a key, or because the log cannot be written */
};

struct evidence {
    const struct target_request *request;
    const struct qemu_process *qemu;
    enum stop_cause cause;
    struct exception_dump dump;
    struct dead_end dead_end;

    /* From the agent's records. */
    bool has_log, log_is_closed;
    bool runs_alone; /* on one CPU, with no emulated PMU below it */
    struct extension_exit agent_exit;
    uint64_t samples;
};

/* Whether the text of --until may still come, now that the agent has closed its log. */
bool outcome_awaits_text(const struct evidence *evidence);

struct extension_exit outcome_decide(const struct evidence *evidence);

/* Whether the log is whole, though the agent did not close it. */
bool outcome_closes_log(const struct evidence *evidence);

/* Tells the user of an end that is not simply good, and returns the exit status. */
int outcome_report(const struct evidence *evidence, const char *name);

#endif
