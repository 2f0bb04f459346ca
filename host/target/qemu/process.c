#include "host/target/qemu/process.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/util/child.h"
#include "host/util/diag.h"
#include "host/util/output.h"

enum {
    PIPE_BYTES = 1 << 20,
    READ_BYTES = 16384,
};

/* A command is lost only if QEMU has ended, which we notice anyway. */
static void tell_monitor(const struct qemu_process *qemu, const char *command)
{
    send(qemu->monitor.descriptor, command, strlen(command), MSG_NOSIGNAL);
}

static void on_monitor_line(void *context, const char *text, size_t size)
{
    struct qemu_process *qemu = context;
    const char *address = strstr(text, "RIP=");

    (void)size;
    qemu->is_up |= strstr(text, "\"return\"") != NULL;
    if (address)
        qemu->last_address = strtoull(address + strlen("RIP="), NULL, 16);
    if (!strstr(text, "\"SHUTDOWN\""))
        return;
    if (!qemu->end && strstr(text, "\"guest-shutdown\"")) {
        qemu->end = MACHINE_POWERED_OFF;
    } else if (!qemu->end && strstr(text, "\"guest-reset\"")) {
        qemu->end = MACHINE_RESET;
        tell_monitor(qemu, "{\"execute\": \"human-monitor-command\", "
                           "\"arguments\": {\"command-line\": \"info registers\"}}\n");
    }
    tell_monitor(qemu, "{\"execute\": \"quit\"}\n");
}

static void on_trace_line(void *context, const char *text, size_t size)
{
    struct qemu_process *qemu = context;

    (void)size;
    qemu->had_triple_fault |= strcmp(text, "Triple fault") == 0;
}

/* Returns QEMU's end of it, or -1. */
static int open_channel(struct text_channel *channel, bool is_two_way, struct error *error)
{
    int ends[2] = {-1, -1};

    if ((is_two_way ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)
                    : pipe2(ends, O_CLOEXEC)) != 0) {
        error_set(error, EX_OSERR, "cannot make a pipe: %m");
    } else {
        fcntl(ends[0], F_SETFL, O_NONBLOCK);
        fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES);
    }
    channel->descriptor = ends[0];
    return ends[1];
}

static void show_command(const struct qemu_command *command)
{
    struct output line = {0};

    for (char **word = command->words.items; *word; word++)
        output_printf(&line, "%s ", *word);
    diag_note("%.*s", (int)line.used, line.buffer);
    output_close(&line);
}

static void launch(struct qemu_process *qemu, const struct qemu_command *command,
                   struct error *error)
{
    pid_t child = child_start((const char *const *)command->words.items, command->descriptors.items,
                              (int)command->descriptors.count);

    if (child < 0)
        error_set(error, EX_OSERR, "cannot start %s: %m", command->words.items[0]);
    qemu->pid = MAX(child, 0);
}

bool qemu_start(struct qemu_process *qemu, const struct target_request *request,
                struct qemu_channels link, struct error *error)
{
    struct qemu_channels channels = link;
    struct qemu_command command;

    qemu->monitor.lines = (struct console){.sink = on_monitor_line, .context = qemu};
    qemu->trace.lines = (struct console){.sink = on_trace_line, .context = qemu};
    channels.console = open_channel(&qemu->console, false, error);
    channels.errors = open_channel(&qemu->errors, false, error);
    channels.trace = open_channel(&qemu->trace, false, error);
    channels.monitor = open_channel(&qemu->monitor, true, error);
    if (qemu_command_build(&command, request, &channels, error)) {
        if (request->boot.verbose)
            show_command(&command);
        tell_monitor(qemu, "{\"execute\": \"qmp_capabilities\"}\n");
        launch(qemu, &command, error);
    }
    qemu_command_free(&command);
    close(channels.console);
    close(channels.errors);
    close(channels.trace);
    close(channels.monitor);
    return !error->status;
}

/* No more than a pipe holds, so that a guest that never stops printing cannot keep us here. */
static bool read_text(struct text_channel *channel)
{
    uint8_t bytes[READ_BYTES];
    ssize_t count = sizeof(bytes);
    bool any = false;

    for (int reads = 0; reads < PIPE_BYTES / READ_BYTES && count == sizeof(bytes); reads++) {
        count = read(channel->descriptor, bytes, sizeof(bytes));
        any |= count > 0;
        for (ssize_t i = 0; i < count; i++)
            console_add(&channel->lines, bytes[i]);
    }
    return any;
}

bool qemu_poll(struct qemu_process *qemu)
{
    if (qemu->pid && waitpid(qemu->pid, &qemu->wait_status, WNOHANG) == qemu->pid)
        qemu->pid = 0;
    read_text(&qemu->errors);
    read_text(&qemu->monitor);
    read_text(&qemu->trace);
    return read_text(&qemu->console);
}

void qemu_list_files(const struct qemu_process *qemu, struct file_ledger *files)
{
    char *pattern = xasprintf("/proc/%d/fd/*", qemu->pid);
    glob_t found = {0};

    glob(pattern, GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        ledger_add_input(files, found.gl_pathv[i]);
    globfree(&found);
    free(pattern);
}

void qemu_kill(struct qemu_process *qemu)
{
    if (qemu->pid) {
        kill(qemu->pid, SIGKILL);
        waitpid(qemu->pid, NULL, 0);
    }
    qemu->pid = 0;
}

void qemu_close(struct qemu_process *qemu)
{
    struct text_channel *channels[] = {&qemu->console, &qemu->errors, &qemu->monitor, &qemu->trace};

    qemu_kill(qemu);
    qemu_poll(qemu);
    for (size_t i = 0; i < ARRAY_SIZE(channels); i++) {
        console_flush(&channels[i]->lines);
        close(channels[i]->descriptor);
    }
}
