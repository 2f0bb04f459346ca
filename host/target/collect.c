#include "host/target/collect.h"

#include "host/cli/command.h"

enum {
    WAIT_MS = 20,
    RECORDS_PER_TICK = 4096,
};

static const double FLUSH_SECONDS = 0.2;

int collect(const struct collection *collection)
{
    struct feed *feed = collection->feed;
    const struct pmclog_header *record;
    enum feed_state state;
    double flushed_at = 0;

    profile_begin_log(collection->profile, feed->name);
    while ((state = feed_next(feed, WAIT_MS, &record)) != FEED_END) {
        if (state == FEED_RECORD) {
            profile_add_record(collection->profile, record);
            if (collection->recorder)
                recorder_add(collection->recorder, record);
            if (collection->on_record)
                collection->on_record(collection->context, record);
            if (feed->records % RECORDS_PER_TICK)
                continue;
        }
        if (collection->recorder && monotonic_seconds() > flushed_at + FLUSH_SECONDS) {
            recorder_flush(collection->recorder);
            flushed_at = monotonic_seconds();
        }
        if (collection->on_tick)
            collection->on_tick(collection->tick_context);
    }

    int status = feed_close(feed);

    if (collection->recorder)
        recorder_close(collection->recorder);
    return status;
}

void request_from_arguments(struct target_request *request, const struct arguments *arguments)
{
    request->name = operand_or(arguments, 0, request->name);
    request->words = arguments->passed_on;
}

const char *request_home(const struct target_request *request)
{
    return !target_is_booted(request) ? NULL : request->name ? request->name : request->boot.disk;
}
