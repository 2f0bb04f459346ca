#include "host/source/source.h"

#include <fcntl.h>
#include <signal.h>
#include <time.h>

#include "format/control.h"
#include "host/cli/command.h"
#include "host/util/memory.h"
#include "host/util/output.h"

static const double CLOSE_WAIT_SECONDS = 3;

static volatile sig_atomic_t caught_signal;

static void note_signal(int number)
{
    caught_signal = number;
}

void source_catch_signals(void)
{
    const struct sigaction action = {.sa_handler = note_signal};

    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGHUP, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
}

int source_signal(void)
{
    return caught_signal;
}

double monotonic_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

struct source *source_open(const char *name, const struct source_options *options)
{
    source_catch_signals();
    if (strncasecmp(name, "shm:", 4) != 0)
        return stream_source_open(name, options);

    int descriptor = open(name + 4, O_RDWR | O_CLOEXEC);

    if (descriptor < 0)
        diag_fail(EX_NOINPUT, "%s: cannot open: %m", name + 4);
    output_protect_fd(descriptor);
    return shared_source_open(descriptor, name);
}

bool source_request(struct source *source, const char *request, struct control_reply *reply)
{
    *reply = (struct control_reply){0};
    if (strlen(request) > CONTROL_MAX_MESSAGE)
        diag_fail(EX_USAGE,
                  "the events and options take more than the %d bytes that a request holds",
                  CONTROL_MAX_MESSAGE);
    if (!source->can_request || !source->operations->request(source, request, reply))
        return false;
    reply->text[sizeof(reply->text) - 1] = '\0';
    reply->event_count = MIN(reply->event_count, (uint8_t)MAX_EVENTS);
    reply->cpu_count = MIN(reply->cpu_count, (uint32_t)MAX_CPUS);
    return true;
}

void source_stop(struct source *source)
{
    struct control_reply reply;

    if (source->stopping)
        return;
    source->stopping = true;
    if (source->operations->stop)
        source->operations->stop(source);

    bool will_close = source->owns_session && source_request(source, "stop", &reply);

    source->drain_time = monotonic_seconds() + (will_close ? CLOSE_WAIT_SECONDS : 0);
}

enum source_state source_next(struct source *source, int timeout_ms,
                              const struct pmclog_header **record)
{
    if (source->closed)
        return SOURCE_END;

    double now = source->stop_time != 0 || source->stopping ? monotonic_seconds() : 0;

    if (caught_signal || (source->stop_time != 0 && now >= source->stop_time))
        source_stop(source);
    if (source->stopping && !source->draining && monotonic_seconds() >= source->drain_time) {
        source->draining = true;
        source->operations->drain(source);
    }

    enum source_state state = source->operations->next(source, timeout_ms, record);

    if (state == SOURCE_RECORD) {
        source->records++;
        source->closed = (*record)->type == PMCLOG_CLOSE;

        /* A slow line may need a while for what the target still holds, but not for ever. */
        if (source->stopping && source->owns_session && source->patience_seconds < 60) {
            double extension = MAX(now + 1 - source->drain_time, 0);

            source->drain_time += extension;
            source->patience_seconds += extension;
        }
    }
    return state;
}

int source_close(struct source *source)
{
    bool interrupted = caught_signal && source->passes_on_signal;
    int status = source->operations->close(source);

    return interrupted ? EXIT_BY_SIGNAL + caught_signal : status;
}
