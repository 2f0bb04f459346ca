/* A running QEMU, as a feed: the link's records, with an eye on the console and on QEMU. */
#include "host/target/qemu/boot.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/control.h"
#include "host/feed/console.h"
#include "host/target/qemu/command_line.h"
#include "host/target/qemu/program.h"
#include "host/util/child.h"
#include "host/util/output.h"

enum {
    RECORDS_PER_WATCH = 1024,
    PIPE_BYTES = 1 << 20,
    LINK_WAIT_MS = 2,
};

static const double START_SECONDS = 90, DUMP_SECONDS = 0.3;

enum verdict {
    VERDICT_NONE,
    VERDICT_UNTIL,
    VERDICT_TIMEOUT,
    VERDICT_NO_AGENT,
    VERDICT_EXCEPTION,
    VERDICT_KVM,
};

struct guest {
    struct feed feed;
    const struct target_request *request;
    struct feed *link;
    pid_t qemu; /* 0 once it has ended */
    int qemu_status;
    int console_pipe, error_pipe, monitor_socket;
    struct console console, errors, monitor;
    bool powered_off;
    uint64_t last_tsc, closing_record[8];
    double started_at, progress_at;
    bool shows_progress, progress_is_up;
    enum verdict verdict;
    uint64_t samples;
    struct extension_exit exit;
};

static char *pipe_folder;

static char *pipe_path(const char *ending)
{
    return xasprintf("%s/link%s", pipe_folder, ending);
}

static void remove_pipes(void)
{
    for (int i = 0; pipe_folder && i < 2; i++) {
        char *path = pipe_path(i ? ".in" : ".out");

        unlink(path);
        free(path);
    }
    if (pipe_folder)
        rmdir(pipe_folder);
}

static int make_pipe(const char *ending)
{
    char *path = pipe_path(ending);
    int descriptor = mkfifo(path, 0600) == 0 ? open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC) : -1;

    if (descriptor < 0)
        diag_fail(EX_CANTCREAT, "%s: cannot make a pipe: %m", path);
    fcntl(descriptor, F_SETPIPE_SZ, PIPE_BYTES);
    free(path);
    return descriptor;
}

/* Named pipes, since a socket backs up after a few hundred of the UART's one-byte writes. */
static struct feed *open_serial_link(const struct target_request *request)
{
    const char *temporary = getenv("TMPDIR");

    pipe_folder = xasprintf("%s/pmckit-XXXXXX", temporary && *temporary ? temporary : "/tmp");
    if (!mkdtemp(pipe_folder))
        diag_fail(EX_CANTCREAT, "%s: cannot make a folder: %m", pipe_folder);
    atexit(remove_pipes);
    return stream_feed_adopt(make_pipe(".out"), make_pipe(".in"), "the guest's serial link",
                             &request->link);
}

static void hide_progress(struct guest *guest)
{
    if (guest->progress_is_up)
        fputs("\r\x1b[K", stderr);
    guest->progress_is_up = false;
}

static void conclude(struct guest *guest, enum verdict verdict, double delay)
{
    if (guest->verdict)
        return;
    guest->verdict = verdict;
    guest->feed.stop_time = monotonic_seconds() + delay;
}

static void look_for_until(struct guest *guest, const char *text)
{
    if (guest->request->boot.until && strstr(text, guest->request->boot.until))
        conclude(guest, VERDICT_UNTIL, 0);
}

static void on_console_line(void *context, const char *text, size_t size)
{
    struct guest *guest = context;
    const struct feed_options *options = &guest->request->link;

    look_for_until(guest, text);
    if (strstr(text, "!!!! X64 Exception Type"))
        conclude(guest, VERDICT_EXCEPTION, DUMP_SECONDS);
    hide_progress(guest);
    if (options->console)
        options->console(options->console_context, text, size);
    else if (!guest->request->boot.quiet || guest->verdict == VERDICT_EXCEPTION)
        fprintf(stderr, "%s\n", text);
}

static void on_error_line(void *context, const char *text, size_t size)
{
    struct guest *guest = context;

    (void)size;
    if (strstr(text, "KVM internal error") || strstr(text, "KVM: entry failed") ||
        strstr(text, "kvm run failed"))
        conclude(guest, VERDICT_KVM, 0);
    hide_progress(guest);
    diag_note("%s", text);
}

/* QEMU exits alike for a power-off and for a triple fault. Its monitor tells them apart. */
static void on_monitor_line(void *context, const char *text, size_t size)
{
    struct guest *guest = context;

    (void)size;
    guest->powered_off |= strstr(text, "\"guest-shutdown\"") != NULL;
}

static void read_text(int descriptor, struct console *console)
{
    uint8_t bytes[16384];
    ssize_t count = sizeof(bytes);

    for (int reads = 0; reads < 64 && count == sizeof(bytes); reads++) {
        count = read(descriptor, bytes, sizeof(bytes));
        for (ssize_t i = 0; i < count; i++)
            console_add(console, bytes[i]);
    }
}

static void end_qemu(struct guest *guest)
{
    if (guest->qemu) {
        kill(guest->qemu, SIGKILL);
        waitpid(guest->qemu, NULL, 0);
    }
    guest->qemu = 0;
    guest->feed.can_request = false;
}

static void watch(struct guest *guest)
{
    double now = monotonic_seconds(), timeout = guest->request->boot.timeout;
    bool just_ended =
        guest->qemu && waitpid(guest->qemu, &guest->qemu_status, WNOHANG) == guest->qemu;

    read_text(guest->console_pipe, &guest->console);
    read_text(guest->error_pipe, &guest->errors);
    read_text(guest->monitor_socket, &guest->monitor);
    look_for_until(guest, guest->console.line);
    guest->feed.status.bytes_received = guest->link->status.bytes_received;
    if (just_ended) {
        guest->qemu = 0;
        guest->feed.can_request = false;
        guest->link->operations->drain(guest->link);
    }
    if (guest->qemu && timeout > 0 && now - guest->started_at > timeout)
        conclude(guest, VERDICT_TIMEOUT, 0);
    if (guest->qemu && timeout == 0 && !guest->feed.records &&
        now - guest->started_at > START_SECONDS)
        conclude(guest, VERDICT_NO_AGENT, 0);
    if (guest->shows_progress && now - guest->progress_at > 0.1) {
        fprintf(stderr, "\r%.1f s, %" PRIu64 " samples\x1b[K", now - guest->started_at,
                guest->samples);
        guest->progress_at = now;
        guest->progress_is_up = true;
    }
}

/* The shared buffer outlives the guest, so the log of one that ended well is whole. */
static bool write_ending(struct guest *guest, const struct pmclog_header **record)
{
    struct pmclog_header *made = (struct pmclog_header *)guest->closing_record;
    struct extension_exit exit = {guest->powered_off ? EXIT_POWERED_OFF : EXIT_STOPPED, 0, 0};

    if (!guest->feed.records || qemu_uses_serial(&guest->request->boot) ||
        !(guest->powered_off || guest->verdict == VERDICT_UNTIL))
        return false;
    if (guest->exit.reason)
        *made = pmclog_make_header(PMCLOG_CLOSE, sizeof(*made), guest->last_tsc);
    else
        extension_write(made, EXTENSION_EXIT, &exit, sizeof(exit), guest->last_tsc);
    *record = made;
    return true;
}

static enum feed_state next(struct feed *feed, int timeout_ms, const struct pmclog_header **record)
{
    struct guest *guest = (struct guest *)feed;
    enum feed_state state =
        guest->link->operations->next(guest->link, MIN(timeout_ms, LINK_WAIT_MS), record);

    if (state == FEED_END && write_ending(guest, record))
        state = FEED_RECORD;
    if (state == FEED_RECORD) {
        guest->link->records++;
        guest->last_tsc = MAX(guest->last_tsc, (*record)->tsc);
        guest->samples += (*record)->type == PMCLOG_CALLCHAIN;
        extension_read_exit(*record, &guest->exit);
        if (extension_payload(*record, EXTENSION_MESSAGE, 0))
            hide_progress(guest);
    }

    if (state != FEED_RECORD || feed->records % RECORDS_PER_WATCH == 0)
        watch(guest);
    return state;
}

static bool has_ended(void *context)
{
    const struct guest *guest = context;
    siginfo_t about = {0};

    return !guest->qemu ||
           waitid(P_PID, (id_t)guest->qemu, &about, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           about.si_pid;
}

static bool request(struct feed *feed, const char *text, struct control_reply *reply)
{
    struct guest *guest = (struct guest *)feed;

    return feed->records && guest->link->operations->request(guest->link, text, reply);
}

static void drain(struct feed *feed)
{
    struct guest *guest = (struct guest *)feed;

    end_qemu(guest);
    guest->link->operations->drain(guest->link);
}

static int explain_closed(const struct guest *guest)
{
    const char *name = guest->feed.name, *until = guest->request->boot.until;

    if (guest->exit.reason == EXIT_AGENT_ERROR)
        return EX_UNAVAILABLE;
    if (guest->exit.status &&
        (guest->exit.reason == EXIT_RETURNED || guest->exit.reason == EXIT_POWERED_OFF))
        diag_note("%s: failed with status 0x%" PRIx64, name, guest->exit.status);
    else if (until && guest->exit.reason != EXIT_DURATION)
        diag_note("%s: ended before its console showed '%s'", name, until);
    else
        return 0;
    return EX_FAILED;
}

static int explain(const struct guest *guest)
{
    const char *name = guest->feed.name;
    const char *saved = guest->samples ? "; the samples so far are kept" : "";

    if (feed_signal())
        diag_note("%s: interrupted%s", name, saved);
    else if (guest->verdict == VERDICT_UNTIL ||
             (!guest->verdict && guest->feed.stopping && guest->feed.records))
        return 0;
    else if (guest->verdict == VERDICT_TIMEOUT)
        diag_note("%s: timed out after %g s%s%s", name, guest->request->boot.timeout,
                  guest->feed.records ? "" : ", before the agent had started", saved);
    else if (guest->verdict == VERDICT_NO_AGENT)
        diag_note("%s: the agent has not started after %g s; a kernel must call pmckit_init()",
                  name, START_SECONDS);
    else if (guest->verdict == VERDICT_EXCEPTION)
        diag_note("%s: crashed with the CPU exception shown above%s", name, saved);
    else if (guest->verdict == VERDICT_KVM)
        diag_note("%s: KVM cannot run this guest; try --pmu none or --pmu skylake", name);
    else if (guest->feed.closed)
        return explain_closed(guest);
    else if (guest->powered_off && guest->feed.records)
        diag_note("%s: powered off before the serial link had sent everything; end the run earlier "
                  "with --until",
                  name);
    else if (WIFSIGNALED(guest->qemu_status))
        diag_note("%s: QEMU died (%s)%s", name, strsignal(WTERMSIG(guest->qemu_status)), saved);
    else if (guest->feed.records)
        diag_note("%s: the machine stopped without warning, as after a triple fault%s", name,
                  saved);
    else
        diag_note("%s: QEMU ended with status %d before the agent had started", name,
                  WEXITSTATUS(guest->qemu_status));
    return guest->feed.records || guest->verdict || !guest->qemu_status ? EX_FAILED
                                                                        : EX_UNAVAILABLE;
}

/* The text that was asked for may come long after ExitBootServices or pmckit_exit(). */
static void wait_for_until(struct guest *guest)
{
    bool may_come = guest->exit.reason == EXIT_BOOT_SERVICES ||
                    guest->exit.reason == EXIT_STOPPED ||
                    (guest->exit.reason == EXIT_RETURNED && !guest->exit.status);

    while (guest->request->boot.until && may_come && guest->qemu && !guest->verdict &&
           !feed_signal()) {
        usleep(LINK_WAIT_MS * 1000);
        watch(guest);
    }
}

static int close_guest(struct feed *feed)
{
    struct guest *guest = (struct guest *)feed;

    wait_for_until(guest);
    end_qemu(guest);
    guest->shows_progress = false;
    watch(guest);
    console_flush(&guest->console);
    console_flush(&guest->errors);
    hide_progress(guest);

    int link_status = guest->link->operations->close(guest->link), status = explain(guest);

    close(guest->console_pipe);
    close(guest->error_pipe);
    close(guest->monitor_socket);
    free(guest);
    return status ? status : link_status;
}

static int open_pipe(int *writing_end)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        diag_fail(EX_OSERR, "cannot make a pipe: %m");
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES);
    *writing_end = ends[1];
    return ends[0];
}

static int open_monitor(int *far_end)
{
    static const char greeting[] = "{\"execute\": \"qmp_capabilities\"}\n";
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) != 0 ||
        write(ends[0], greeting, strlen(greeting)) < 0)
        diag_fail(EX_OSERR, "cannot make a socket: %m");
    *far_end = ends[1];
    return ends[0];
}

static void start_qemu(struct guest *guest, const struct qemu_channels *channels)
{
    struct qemu_command command = qemu_command_build(guest->request, channels);

    if (guest->request->boot.verbose) {
        struct output line = {0};

        for (char **word = command.words.items; *word; word++)
            output_printf(&line, "%s ", *word);
        diag_note("%.*s", (int)line.used, line.buffer);
        output_close(&line);
    }
    guest->qemu = child_start((const char *const *)command.words.items, command.descriptors.items,
                              (int)command.descriptors.count);
    qemu_command_free(&command);
}

struct feed *boot_target(const struct target_request *wanted)
{
    static const struct feed_operations operations = {next, request, NULL, drain, close_guest};
    struct guest *guest = xcalloc(1, sizeof(*guest));
    struct qemu_channels channels = {.buffer = -1};
    char *pipes = NULL;

    guest->feed = (struct feed){.operations = &operations,
                                .name = wanted->name ? wanted->name : wanted->boot.disk,
                                .can_request = true,
                                .owns_session = true,
                                .passes_on_signal = true};
    guest->feed.status.bytes_per_second_limit = wanted->link.baud / 10;
    guest->request = wanted;
    guest->console = (struct console){.sink = on_console_line, .context = guest};
    guest->errors = (struct console){.sink = on_error_line, .context = guest};
    guest->shows_progress = isatty(STDERR_FILENO) && !wanted->boot.quiet && !wanted->link.console;
    guest->console_pipe = open_pipe(&channels.console);
    guest->error_pipe = open_pipe(&channels.errors);
    guest->monitor = (struct console){.sink = on_monitor_line, .context = guest};
    guest->monitor_socket = open_monitor(&channels.monitor);
    feed_catch_signals();
    if (qemu_uses_serial(&wanted->boot)) {
        guest->link = open_serial_link(wanted);
        channels.link_pipes = pipes = pipe_path("");
    } else if (wanted->link.save_wire) {
        diag_fail(EX_USAGE, "--save-wire needs --link serial");
    } else {
        channels.buffer = memory_file(NULL, qemu_buffer_bytes(&wanted->boot));
        guest->link = shared_feed_open(channels.buffer, "the guest's shared buffer");
    }
    guest->link->target_is_gone = has_ended;
    guest->link->context = guest;
    start_qemu(guest, &channels);
    close(channels.console);
    close(channels.errors);
    close(channels.monitor);
    free(pipes);
    guest->started_at = monotonic_seconds();
    return &guest->feed;
}
