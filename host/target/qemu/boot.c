/*
 * A running QEMU, as a feed. It passes the link's records on, and watches the console and the
 * clock. The agent's close record is held back until the end of the run is known.
 */
#include "host/target/qemu/boot.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "host/feed/shared.h"
#include "host/target/qemu/outcome.h"
#include "host/target/qemu/program.h"
#include "host/target/qemu/serial_pipes.h"
#include "host/util/clock.h"
#include "host/util/diag.h"
#include "host/util/interrupt.h"

enum {
    RECORDS_PER_WATCH = 1024,
    LINK_WAIT_MS = 2,
    DUMP_SECONDS = 5,    /* for an exception's dump to be printed */
    SILENCE_SECONDS = 2, /* after which a prompt is taken to be waiting */
};

static const double PROGRESS_SECONDS = 0.1;

struct guest {
    struct feed feed;
    const struct target_request *request;
    struct feed *link;
    struct serial_pipes pipes;
    struct qemu_process qemu;
    struct evidence evidence;
    enum {
        PASSING_RECORDS,
        AWAITING_END,
        WRITING_CLOSE,
        FINISHED,
    } stage;
    bool files_are_noted, shows_progress, progress_is_up;
    double started_at, printed_at, progress_at;
};

static void show_progress(struct guest *guest, double now)
{
    if (!guest->shows_progress || now - guest->progress_at < PROGRESS_SECONDS)
        return;
    fprintf(stderr, "\r%.1f s, %" PRIu64 " samples\x1b[K", now - guest->started_at,
            guest->evidence.samples);
    guest->progress_at = now;
    guest->progress_is_up = true;
}

static void hide_progress(struct guest *guest)
{
    if (guest->progress_is_up)
        fputs("\r\x1b[K", stderr);
    guest->progress_is_up = false;
}

static void stop_for(struct guest *guest, enum stop_cause cause)
{
    if (guest->evidence.cause || guest->stage > AWAITING_END)
        return;
    guest->evidence.cause = cause;
    guest->feed.stop_time = monotonic_seconds() + (cause == STOP_EXCEPTION ? DUMP_SECONDS : 0);
    guest->feed.is_selftest = cause == STOP_SELFTEST_PASSED || cause == STOP_SELFTEST_FAILED;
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

static void read_console(struct guest *guest, const char *text, bool is_whole_line)
{
    const char *until = guest->request->boot.until;
    struct evidence *evidence = &guest->evidence;

    if (until && strstr(text, until))
        stop_for(guest, STOP_TEXT_SEEN);
    dead_end_add(&evidence->dead_end, text, is_whole_line);
    if (evidence->dead_end.kind)
        stop_for(guest, STOP_DEAD_END);
    if (!is_whole_line)
        return;
    if (exception_dump_add(&evidence->dump, text))
        stop_for(guest, STOP_EXCEPTION);
    if (evidence->cause == STOP_EXCEPTION && evidence->dump.is_whole)
        guest->feed.stop_time = monotonic_seconds();
    if (strstr(text, "The self-test ") && asks_for_selftest(guest->request))
        stop_for(guest, strstr(text, "passed") ? STOP_SELFTEST_PASSED : STOP_SELFTEST_FAILED);
}

static void on_console_line(void *context, const char *text, size_t size)
{
    struct guest *guest = context;
    const struct feed_options *options = &guest->request->link;

    (void)size;
    read_console(guest, text, true);
    hide_progress(guest);
    if (options->console || !guest->request->boot.quiet || guest->evidence.cause == STOP_EXCEPTION)
        console_print(options->console, options->console_context, text);
}

static void on_error_line(void *context, const char *text, size_t size)
{
    struct guest *guest = context;

    (void)size;
    if (strstr(text, "KVM internal error") || strstr(text, "KVM: entry failed") ||
        strstr(text, "kvm run failed"))
        stop_for(guest, STOP_KVM_FAILED);
    hide_progress(guest);
    diag_note("%s", text);
}

static void watch_clock(struct guest *guest, double now)
{
    double timeout = guest->request->boot.timeout, age = now - guest->started_at;

    if (now - guest->printed_at > SILENCE_SECONDS)
        dead_end_note_silence(&guest->evidence.dead_end);
    if (guest->evidence.dead_end.kind)
        stop_for(guest, STOP_DEAD_END);
    if (timeout > 0 && age > timeout)
        stop_for(guest, STOP_TIMEOUT);
    if (timeout == 0 && !guest->evidence.has_log && age > AGENT_START_SECONDS)
        stop_for(guest, STOP_NO_AGENT);
    show_progress(guest, now);
}

static void lose_qemu(struct guest *guest)
{
    guest->feed.can_request = false;
    guest->link->operations->drain(guest->link);
}

static void watch(struct guest *guest)
{
    struct qemu_process *qemu = &guest->qemu;
    bool was_running = qemu->pid;
    double now = monotonic_seconds();

    if (guest->feed.stopping && was_running)
        stop_for(guest, STOP_ASKED);
    if (qemu_poll(qemu)) {
        guest->printed_at = now;
        read_console(guest, qemu->console.lines.line, false);
    }
    if (qemu->is_up && !guest->files_are_noted) {
        guest->files_are_noted = true;
        qemu_list_files(qemu, guest->request->link.files);
        serial_pipes_remove(&guest->pipes);
    }
    guest->feed.status.bytes_received = guest->link->status.bytes_received;
    if (qemu->pid)
        watch_clock(guest, now);
    else if (was_running)
        lose_qemu(guest);
}

static void note_record(struct guest *guest, const struct pmclog_header *record)
{
    struct evidence *evidence = &guest->evidence;

    guest->link->records++;
    evidence->has_log = true;
    evidence->samples += record->type == PMCLOG_CALLCHAIN;
    evidence->log_is_closed = record->type == PMCLOG_CLOSE;
    if (record->type != PMCLOG_USER_DATA)
        return;

    const struct extension_writer *writer =
        extension_payload(record, EXTENSION_WRITER, sizeof(*writer));

    if (writer)
        evidence->runs_alone = writer->cpu_count == 1 && guest->request->boot.cpus <= 1 &&
                               !(writer->flags & WRITER_EMULATED_PMU);
    extension_read_exit(record, &evidence->agent_exit);
    if (extension_payload(record, EXTENSION_MESSAGE, 0))
        hide_progress(guest);
}

static enum feed_state pass_record(struct guest *guest, int timeout_ms,
                                   const struct pmclog_header **record)
{
    enum feed_state state =
        guest->link->operations->next(guest->link, MIN(timeout_ms, LINK_WAIT_MS), record);

    if (state == FEED_RECORD)
        note_record(guest, *record);
    if (state == FEED_END || guest->evidence.log_is_closed) {
        guest->stage = AWAITING_END;
        guest->feed.can_request = false;
        return FEED_IDLE;
    }
    if (state == FEED_IDLE || guest->feed.records % RECORDS_PER_WATCH == 0)
        watch(guest);
    return state;
}

static enum feed_state await_end(struct guest *guest, const struct pmclog_header **record)
{
    const struct evidence *evidence = &guest->evidence;

    watch(guest);
    if (guest->qemu.pid && !guest->feed.stopping &&
        (evidence->cause || outcome_awaits_text(evidence))) {
        poll(NULL, 0, LINK_WAIT_MS);
        return FEED_IDLE;
    }

    struct extension_exit exit = outcome_decide(evidence);

    guest->stage = WRITING_CLOSE;
    if (!evidence->has_log || memcmp(&exit, &evidence->agent_exit, sizeof(exit)) == 0)
        return FEED_IDLE;
    *record = feed_make_exit(&guest->feed, exit);
    return FEED_RECORD;
}

static enum feed_state write_close(struct guest *guest, const struct pmclog_header **record)
{
    const struct evidence *evidence = &guest->evidence;
    struct pmclog_header *close = &guest->feed.made.header;

    guest->stage = FINISHED;
    if (!evidence->has_log || !(evidence->log_is_closed || outcome_closes_log(evidence)))
        return FEED_END;
    *close = pmclog_make_header(PMCLOG_CLOSE, sizeof(*close), guest->feed.run.last_tsc);
    *record = close;
    return FEED_RECORD;
}

static enum feed_state next(struct feed *feed, int timeout_ms, const struct pmclog_header **record)
{
    struct guest *guest = (struct guest *)feed;

    switch (guest->stage) {
    case PASSING_RECORDS:
        return pass_record(guest, timeout_ms, record);
    case AWAITING_END:
        return await_end(guest, record);
    case WRITING_CLOSE:
        return write_close(guest, record);
    default:
        return FEED_END;
    }
}

static bool has_ended(void *context)
{
    struct guest *guest = context;

    watch(guest);
    return !guest->qemu.pid;
}

/* To wait for a crashed guest's agent would only add samples of the firmware's dead loop. */
static bool has_given_all(const struct guest *guest)
{
    return guest->evidence.cause == STOP_EXCEPTION && guest->evidence.samples &&
           !qemu_uses_serial(&guest->request->boot);
}

static bool request(struct feed *feed, const char *text, struct control_reply *reply)
{
    struct guest *guest = (struct guest *)feed;

    return guest->evidence.has_log && !has_given_all(guest) &&
           guest->link->operations->request(guest->link, text, reply);
}

static void drain(struct feed *feed)
{
    struct guest *guest = (struct guest *)feed;

    watch(guest);
    qemu_kill(&guest->qemu);
    lose_qemu(guest);
}

static int close_guest(struct feed *feed)
{
    struct guest *guest = (struct guest *)feed;
    bool has_run = guest->stage > AWAITING_END;

    qemu_close(&guest->qemu);
    hide_progress(guest);
    serial_pipes_remove(&guest->pipes);

    int link_status = guest->link->operations->close(guest->link);
    int status = has_run ? outcome_report(&guest->evidence, feed->name) : 0;

    free(guest);
    return status ? status : link_status;
}

/* Fills in the link's part of `channels`. */
static struct feed *open_link(struct guest *guest, struct qemu_channels *channels,
                              struct error *error)
{
    const struct target_request *request = guest->request;

    if (qemu_uses_serial(&request->boot)) {
        struct feed *link = serial_pipes_open(&guest->pipes, &request->link, error);

        channels->link_pipes = guest->pipes.path;
        return link;
    }
    if (request->link.save_wire)
        error_set(error, EX_USAGE, "--save-wire needs --link serial");
    channels->buffer = memory_file(NULL, qemu_buffer_bytes(&request->boot, error), error);
    return channels->buffer < 0
               ? NULL
               : shared_feed_open(channels->buffer, "the guest's shared buffer", error);
}

static struct guest *new_guest(const struct target_request *wanted, struct error *error)
{
    static const struct feed_operations operations = {next, request, drain, close_guest};
    struct guest *guest = xcalloc(1, sizeof(*guest));

    guest->feed = (struct feed){.operations = &operations,
                                .name = wanted->name ? wanted->name : wanted->boot.disk,
                                .error = error,
                                .status.bytes_per_second_limit = wanted->link.baud / 10,
                                .can_request = true,
                                .owns_session = true,
                                .passes_on_signal = true};
    guest->request = wanted;
    guest->evidence =
        (struct evidence){.request = wanted, .qemu = &guest->qemu, .dead_end.request = wanted};
    guest->qemu.console.lines = (struct console){.sink = on_console_line, .context = guest};
    guest->qemu.errors.lines = (struct console){.sink = on_error_line, .context = guest};
    guest->shows_progress = isatty(STDERR_FILENO) && !wanted->boot.quiet && !wanted->link.console;
    return guest;
}

struct feed *boot_target(const struct target_request *request, struct error *error)
{
    struct guest *guest = new_guest(request, error);
    struct qemu_channels channels = {.buffer = -1};

    interrupt_catch();
    guest->link = open_link(guest, &channels, error);
    if (!guest->link) {
        serial_pipes_remove(&guest->pipes);
        free(guest);
        return NULL;
    }
    guest->link->target_is_gone = has_ended;
    guest->link->context = guest;
    if (!qemu_start(&guest->qemu, request, channels, error)) {
        close_guest(&guest->feed);
        return NULL;
    }
    guest->started_at = guest->printed_at = monotonic_seconds();
    return &guest->feed;
}
