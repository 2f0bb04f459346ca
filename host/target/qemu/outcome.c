#include "host/target/qemu/outcome.h"

#include <sys/wait.h>

#include "host/log/ending.h"
#include "host/util/diag.h"
#include "host/util/interrupt.h"

static struct extension_exit ended_by(enum exit_reason reason)
{
    return (struct extension_exit){reason, 0, 0};
}

/* The text may come long after ExitBootServices or pmckit_exit(). */
bool outcome_awaits_text(const struct evidence *evidence)
{
    const struct extension_exit *exit = &evidence->agent_exit;

    return evidence->request->boot.until &&
           (exit->reason == EXIT_BOOT_SERVICES || exit->reason == EXIT_STOPPED ||
            (exit->reason == EXIT_RETURNED && !exit->status));
}

static struct extension_exit machine_exit(const struct evidence *evidence)
{
    const struct qemu_process *qemu = evidence->qemu;
    int code = WIFEXITED(qemu->wait_status) ? WEXITSTATUS(qemu->wait_status) : 0;

    if (qemu->had_triple_fault)
        return (struct extension_exit){EXIT_CRASHED, CRASH_TRIPLE_FAULT,
                                       evidence->runs_alone ? qemu->last_address : 0};
    if (qemu->end == MACHINE_RESET)
        return ended_by(EXIT_RESET);

    /* A kernel that writes N to the debug exit port makes QEMU exit with 2N + 1. */
    if (qemu->end == MACHINE_POWERED_OFF || code % 2)
        return (struct extension_exit){EXIT_POWERED_OFF, (uint64_t)code / 2, 0};
    return qemu->wait_status ? (struct extension_exit){EXIT_CRASHED, CRASH_UNKNOWN, 0}
                             : ended_by(EXIT_INTERRUPTED); /* someone told QEMU to quit */
}

/* For a run that ended by itself. */
static struct extension_exit own_exit(const struct evidence *evidence)
{
    struct extension_exit exit = evidence->agent_exit;

    if (evidence->cause == STOP_DEAD_END)
        exit = ended_by(EXIT_RETURNED);
    else if (!exit.reason || outcome_awaits_text(evidence))
        exit = machine_exit(evidence);
    if (evidence->request->boot.until && !ending_is_bad(&exit) && exit.reason != EXIT_DURATION)
        return ended_by(EXIT_TEXT_MISSED);
    return exit;
}

struct extension_exit outcome_decide(const struct evidence *evidence)
{
    const struct extension_exit *agent = &evidence->agent_exit;

    if (agent->reason == EXIT_AGENT_ERROR)
        return *agent;
    switch (evidence->cause) {
    case STOP_TEXT_SEEN: /* these two say better where the profile ends */
        return agent->reason == EXIT_BOOT_SERVICES || agent->reason == EXIT_DURATION
                   ? *agent
                   : ended_by(EXIT_TEXT_SEEN);
    case STOP_EXCEPTION:
        return evidence->dump.crash;
    case STOP_DEAD_END:
        return evidence->dead_end.kind == DEAD_END_LOADER_RETURNED ? own_exit(evidence)
                                                                   : ended_by(EXIT_NOTHING_TO_BOOT);
    case STOP_TIMEOUT:
    case STOP_NO_AGENT:
        return ended_by(EXIT_TIMED_OUT);
    case STOP_KVM_FAILED:
        return (struct extension_exit){EXIT_CRASHED, CRASH_UNKNOWN, 0};
    case STOP_ASKED:
        return !agent->reason || agent->reason == EXIT_STOPPED || outcome_awaits_text(evidence)
                   ? ended_by(EXIT_INTERRUPTED)
                   : own_exit(evidence);
    default:
        return own_exit(evidence);
    }
}

/* The shared buffer outlives the guest. A serial link is trusted up to the text that was seen. */
bool outcome_closes_log(const struct evidence *evidence)
{
    struct extension_exit exit = outcome_decide(evidence);

    if (qemu_uses_serial(&evidence->request->boot))
        return evidence->cause == STOP_TEXT_SEEN;
    return evidence->cause || !ending_is_bad(&exit);
}

static int report_good_end(const struct evidence *evidence, const char *name)
{
    if (evidence->log_is_closed || !qemu_uses_serial(&evidence->request->boot))
        return 0;
    if (!outcome_closes_log(evidence)) {
        diag_note("%s: ended before the serial link had sent everything; end the run earlier with "
                  "--until",
                  name);
        return EX_FAILED;
    }
    diag_warn(
        "%s: the agent could not close its log, so the last samples before the text may be missing",
        name);
    return 0;
}

/* For a QEMU that ended of its own accord, and not because the guest did. */
static bool report_qemu_failure(const struct evidence *evidence, const char *name, const char *kept)
{
    int status = evidence->qemu->wait_status;

    if (WIFSIGNALED(status))
        diag_note("%s: QEMU died (%s)%s", name, strsignal(WTERMSIG(status)), kept);
    else if (!evidence->has_log && evidence->qemu->end != MACHINE_RESET)
        diag_note("%s: QEMU ended with status %d before the agent had started", name,
                  WEXITSTATUS(status));
    else
        return false;
    return true;
}

static void report_bad_end(const struct evidence *evidence, const struct extension_exit *exit,
                           const char *name, const char *kept)
{
    const char *early = evidence->has_log ? "" : ", before the agent had started";
    const struct boot_options *boot = &evidence->request->boot;
    struct ending_text ending = ending_describe(exit, EXTENSION_VERSION, NULL);

    if (evidence->cause == STOP_NO_AGENT) {
        diag_note("%s: the agent has not started after %d s; a kernel must call pmckit_init()",
                  name, AGENT_START_SECONDS);
    } else if (evidence->cause == STOP_KVM_FAILED) {
        diag_note("%s: KVM cannot run this guest; try --pmu none or --pmu skylake", name);
    } else if (exit->reason == EXIT_TIMED_OUT) {
        diag_note("%s: timed out after %g s%s%s", name, boot->timeout, early, kept);
    } else if (exit->reason == EXIT_TEXT_MISSED) {
        diag_note("%s: ended before its console showed '%s'", name, boot->until);
    } else if (exit->reason == EXIT_NOTHING_TO_BOOT) {
        char *cause = dead_end_explain(&evidence->dead_end);

        diag_note("%s: %s: %s", name, ending.text, cause);
        free(cause);
    } else {
        diag_note("%s: %s%s%s", name, ending.text, early, kept);
    }
}

int outcome_report(const struct evidence *evidence, const char *name)
{
    const char *kept = evidence->samples ? "; the samples so far are kept" : "";
    struct extension_exit exit = outcome_decide(evidence);

    if (evidence->cause == STOP_SELFTEST_PASSED)
        return 0;
    if (evidence->cause == STOP_SELFTEST_FAILED) {
        diag_note("%s: the agent's self-test failed", name);
        return EX_FAILED;
    }
    if (exit.reason == EXIT_AGENT_ERROR) /* its message says why */
        return EX_UNAVAILABLE;
    if (!evidence->cause && report_qemu_failure(evidence, name, kept))
        return evidence->has_log || !evidence->qemu->wait_status ? EX_FAILED : EX_UNAVAILABLE;
    if (!ending_is_bad(&exit))
        return evidence->has_log ? report_good_end(evidence, name) : 0;

    /* To quit a live view is no failure of the command, though the log says that it is cut short.
     */
    if (exit.reason == EXIT_INTERRUPTED && evidence->cause == STOP_ASKED && !interrupt_signal())
        return 0;
    report_bad_end(evidence, &exit, name, kept);
    return EX_FAILED;
}
