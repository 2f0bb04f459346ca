#include "host/feed/feed.h"

#include "format/control.h"
#include "host/util/clock.h"
#include "host/util/diag.h"
#include "host/util/interrupt.h"
#include "host/util/memory.h"

enum {
    CLOSE_WAIT_SECONDS = 3,
    MOST_PATIENCE_SECONDS = 60,
    NEXT_RUN_SECONDS = 1,
    REBOOT_SECONDS = 60,
};

bool feed_request(struct feed *feed, const char *request, struct control_reply *reply)
{
    *reply = (struct control_reply){0};
    if (strlen(request) > CONTROL_MAX_MESSAGE)
        return error_set(feed->error, EX_USAGE,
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

    bool will_close = feed->owns_session && feed_request(feed, "stop", &reply);

    feed->drain_time = monotonic_seconds() + (will_close ? CLOSE_WAIT_SECONDS : 0);
}

const struct pmclog_header *feed_make_exit(struct feed *feed, struct extension_exit exit)
{
    extension_write(&feed->made, EXTENSION_EXIT, &exit, sizeof(exit), feed->run.last_tsc);
    return &feed->made.header;
}

static bool has_passed(double deadline)
{
    return deadline != 0 && monotonic_seconds() >= deadline;
}

static void keep_deadlines(struct feed *feed)
{
    if (interrupt_signal() || has_passed(feed->stop_time))
        feed_stop(feed);
    if (!feed->draining && has_passed(feed->drain_time)) {
        feed->draining = true;
        feed->operations->drain(feed);
    }
}

/* A slow line may need a while for what the target still holds, but not for ever. */
static void put_off_drain(struct feed *feed)
{
    double extension = MAX(monotonic_seconds() + 1 - feed->drain_time, 0);

    feed->drain_time += extension;
    feed->patience_seconds += extension;
}

static void await_next_run(struct feed *feed)
{
    bool reboots = feed->run.exit.reason == EXIT_RESET;

    if (reboots)
        diag_note("%s: the target has reset itself; waiting up to %d s for its next boot",
                  feed->name, REBOOT_SECONDS);
    feed->next_run_time = monotonic_seconds() + (reboots ? REBOOT_SECONDS : NEXT_RUN_SECONDS);
}

static void follow_run(struct feed *feed, const struct pmclog_header *record)
{
    if (record->type == PMCLOG_INITIALIZE) {
        feed->run = (struct feed_run){0};
        feed->next_run_time = 0;
    } else if (record->type == PMCLOG_CLOSE) {
        feed->run.is_open = false;
        feed->ended = feed->owns_session;
        if (feed->can_request && !feed->owns_session)
            await_next_run(feed);
    } else if (record->type == PMCLOG_USER_DATA) {
        feed->run.is_open |= extension_payload(record, EXTENSION_WRITER, 0) != NULL;
        extension_read_exit(record, &feed->run.exit);
    }
    feed->run.last_tsc = MAX(feed->run.last_tsc, record->tsc);
}

/* When we stop listening to a run that goes on, only we can say why its log ends there. */
static enum feed_state end(struct feed *feed, const struct pmclog_header **record)
{
    feed->ended = true;
    if (!feed->stopping || !feed->run.is_open || feed->run.exit.reason)
        return FEED_END;
    feed->run.exit.reason = has_passed(feed->stop_time) ? EXIT_DURATION : EXIT_INTERRUPTED;
    *record = feed_make_exit(feed, feed->run.exit);
    return FEED_RECORD;
}

enum feed_state feed_next(struct feed *feed, int timeout_ms, const struct pmclog_header **record)
{
    if (feed->ended)
        return FEED_END;
    keep_deadlines(feed);

    enum feed_state state = feed->operations->next(feed, timeout_ms, record);

    if (state == FEED_END || (state == FEED_IDLE && has_passed(feed->next_run_time)))
        return end(feed, record);
    if (state == FEED_RECORD) {
        feed->records++;
        follow_run(feed, *record);
        if (feed->stopping && feed->owns_session &&
            feed->patience_seconds < (double)MOST_PATIENCE_SECONDS)
            put_off_drain(feed);
    }
    return state;
}

int feed_close(struct feed *feed)
{
    const struct error *error = feed->error;
    bool interrupted = interrupt_signal() && feed->passes_on_signal;
    int status = feed->operations->close(feed);

    return interrupted     ? EXIT_BY_SIGNAL + interrupt_signal()
           : error->status ? error->status
                           : status;
}
