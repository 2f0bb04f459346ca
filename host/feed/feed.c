#include "host/feed/feed.h"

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

void feed_catch_signals(void)
{
    const struct sigaction action = {.sa_handler = note_signal};

    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGHUP, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
}

int feed_signal(void)
{
    return caught_signal;
}

double monotonic_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

struct feed *feed_open(const char *name, const struct feed_options *options)
{
    feed_catch_signals();
    if (strncasecmp(name, "shm:", 4) != 0)
        return stream_feed_open(name, options);

    int descriptor = open(name + 4, O_RDWR | O_CLOEXEC);

    if (descriptor < 0)
        diag_fail(EX_NOINPUT, "%s: cannot open: %m", name + 4);
    ledger_add_input(options->files, name + 4);
    return shared_feed_open(descriptor, name);
}

bool feed_request(struct feed *feed, const char *request, struct control_reply *reply)
{
    *reply = (struct control_reply){0};
    if (strlen(request) > CONTROL_MAX_MESSAGE)
        diag_fail(EX_USAGE,
                  "the events and options take more than the %d bytes that a request holds",
                  CONTROL_MAX_MESSAGE);
    if (!feed->can_request || !feed->operations->request(feed, request, reply))
        return false;
    reply->text[sizeof(reply->text) - 1] = '\0';
    reply->event_count = MIN(reply->event_count, (uint8_t)MAX_EVENTS);
    reply->cpu_count = MIN(reply->cpu_count, (uint32_t)MAX_CPUS);
    return true;
}

void feed_stop(struct feed *feed)
{
    struct control_reply reply;

    if (feed->stopping)
        return;
    feed->stopping = true;
    if (feed->operations->stop)
        feed->operations->stop(feed);

    bool will_close = feed->owns_session && feed_request(feed, "stop", &reply);

    feed->drain_time = monotonic_seconds() + (will_close ? CLOSE_WAIT_SECONDS : 0);
}

enum feed_state feed_next(struct feed *feed, int timeout_ms, const struct pmclog_header **record)
{
    if (feed->closed)
        return FEED_END;

    double now = feed->stop_time != 0 || feed->stopping ? monotonic_seconds() : 0;

    if (caught_signal || (feed->stop_time != 0 && now >= feed->stop_time))
        feed_stop(feed);
    if (feed->stopping && !feed->draining && monotonic_seconds() >= feed->drain_time) {
        feed->draining = true;
        feed->operations->drain(feed);
    }

    enum feed_state state = feed->operations->next(feed, timeout_ms, record);

    if (state == FEED_RECORD) {
        feed->records++;
        feed->closed = (*record)->type == PMCLOG_CLOSE;

        /* A slow line may need a while for what the target still holds, but not for ever. */
        if (feed->stopping && feed->owns_session && feed->patience_seconds < 60) {
            double extension = MAX(now + 1 - feed->drain_time, 0);

            feed->drain_time += extension;
            feed->patience_seconds += extension;
        }
    }
    return state;
}

int feed_close(struct feed *feed)
{
    bool interrupted = caught_signal && feed->passes_on_signal;
    int status = feed->operations->close(feed);

    return interrupted ? EXIT_BY_SIGNAL + caught_signal : status;
}
