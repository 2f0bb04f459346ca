#include "host/target/qemu/watch.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "host/target/qemu/program.h"
#include "host/util/clock.h"
#include "host/util/diag.h"

enum {
    DUMP_SECONDS = 5,    /* for an exception's dump to be printed */
    SILENCE_SECONDS = 2, /* after which a prompt is taken to be waiting */
};

static const double PROGRESS_SECONDS = 0.1;

static void show_progress(struct watch *watch, double now)
{
    if (!watch->shows_progress || now - watch->progress_at < PROGRESS_SECONDS)
        return;
    fprintf(stderr, "\r%.1f s, %" PRIu64 " samples\x1b[K", now - watch->started_at,
            watch->evidence.samples);
    watch->progress_at = now;
    watch->progress_is_up = true;
}

void watch_hide_progress(struct watch *watch)
{
    if (watch->progress_is_up)
        fputs("\r\x1b[K", stderr);
    watch->progress_is_up = false;
}

static void stop_for(struct watch *watch, enum stop_cause cause)
{
    if (watch->evidence.cause || watch->is_over)
        return;
    watch->evidence.cause = cause;
    watch->feed->stop_time = monotonic_seconds() + (cause == STOP_EXCEPTION ? DUMP_SECONDS : 0);
    watch->feed->is_selftest = cause == STOP_SELFTEST_PASSED || cause == STOP_SELFTEST_FAILED;
}

static bool asks_for_selftest(const struct target_request *request)
{
    const struct word_list *options = &request->measurement.agent_options;

    for (size_t i = 0; i < options->count; i++) {
        if (strstr(options->words[i], "--selftest"))
            return true;
    }
    return false;
}

static void read_console(struct watch *watch, const char *text, bool is_whole_line)
{
    const char *until = watch->evidence.request->boot.until;
    struct evidence *evidence = &watch->evidence;

    if (until && strstr(text, until))
        stop_for(watch, STOP_TEXT_SEEN);
    dead_end_add(&evidence->dead_end, text, is_whole_line);
    if (evidence->dead_end.kind)
        stop_for(watch, STOP_DEAD_END);
    if (!is_whole_line)
        return;
    if (exception_dump_add(&evidence->dump, text))
        stop_for(watch, STOP_EXCEPTION);
    if (evidence->cause == STOP_EXCEPTION && evidence->dump.is_whole)
        watch->feed->stop_time = monotonic_seconds();
    if (strstr(text, "The self-test ") && asks_for_selftest(watch->evidence.request))
        stop_for(watch, strstr(text, "passed") ? STOP_SELFTEST_PASSED : STOP_SELFTEST_FAILED);
}

static void on_console_line(void *context, const char *text, size_t size)
{
    struct watch *watch = context;
    const struct feed_options *options = &watch->evidence.request->link;

    (void)size;
    read_console(watch, text, true);
    watch_hide_progress(watch);
    if (options->console || !watch->evidence.request->boot.quiet ||
        watch->evidence.cause == STOP_EXCEPTION)
        console_print(options->console, options->console_context, text);
}

static void on_error_line(void *context, const char *text, size_t size)
{
    struct watch *watch = context;

    (void)size;
    if (strstr(text, "KVM internal error") || strstr(text, "KVM: entry failed") ||
        strstr(text, "kvm run failed"))
        stop_for(watch, STOP_KVM_FAILED);
    watch_hide_progress(watch);
    diag_note("%s", text);
}

static void watch_clock(struct watch *watch, double now)
{
    double timeout = watch->evidence.request->boot.timeout, age = now - watch->started_at;

    if (now - watch->printed_at > (double)SILENCE_SECONDS)
        dead_end_note_silence(&watch->evidence.dead_end);
    if (watch->evidence.dead_end.kind)
        stop_for(watch, STOP_DEAD_END);
    if (timeout > 0 && age > timeout)
        stop_for(watch, STOP_TIMEOUT);
    if (timeout == 0 && !watch->evidence.has_log && age > (double)AGENT_START_SECONDS)
        stop_for(watch, STOP_NO_AGENT);
    show_progress(watch, now);
}

void watch_init(struct watch *watch, struct feed *feed, struct qemu_process *qemu,
                const struct target_request *request)
{
    *watch = (struct watch){
        .feed = feed,
        .qemu = qemu,
        .evidence = {.request = request, .qemu = qemu, .dead_end.request = request},
        .shows_progress = isatty(STDERR_FILENO) && !request->boot.quiet && !request->link.console,
    };
    qemu->console.lines = (struct console){.sink = on_console_line, .context = watch};
    qemu->errors.lines = (struct console){.sink = on_error_line, .context = watch};
}

void watch_start(struct watch *watch)
{
    watch->started_at = watch->printed_at = monotonic_seconds();
}

void watch_poll(struct watch *watch)
{
    struct qemu_process *qemu = watch->qemu;
    double now = monotonic_seconds();

    if (watch->feed->stopping && qemu->pid)
        stop_for(watch, STOP_ASKED);
    if (qemu_poll(qemu)) {
        watch->printed_at = now;
        read_console(watch, qemu->console.lines.line, false);
    }
    if (qemu->pid)
        watch_clock(watch, now);
}
