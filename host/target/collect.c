#include "host/target/collect.h"

#include "host/cli/command.h"
#include "host/profile/evening.h"
#include "host/util/output.h"

enum {
    WAIT_MS = 20,
    RECORDS_PER_TICK = 4096,
};

static const double FLUSH_SECONDS = 0.2;

bool collection_open_log(struct collection *collection, const char *path, struct error *error)
{
    collection->log = xmalloc(sizeof(*collection->log));
    collection->log_name = path;
    collection->recorder = recorder_new(collection->log, collection->profile);
    return output_open_recording(collection->log, path, collection->profile->options.files,
                                 error) &&
           (!output_is_terminal(collection->log) ||
            error_set(error, EX_USAGE, "a log is binary: name a file with -o"));
}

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
        if (collection->recorder && collection->profile->quality.recorded &&
            monotonic_seconds() > flushed_at + FLUSH_SECONDS) {
            output_flush(collection->log);
            flushed_at = monotonic_seconds();
        }
        if (collection->on_tick)
            collection->on_tick(collection->tick_context);
    }

    int status = feed_close(feed);

    if (collection->recorder) {
        if (collection->profile->quality.recorded || (!status && collection->profile->event_count))
            output_flush(collection->log);
        if (!output_discard(collection->log))
            status = EX_IOERR;
        else
            even_out_log(collection->profile, collection->log_name);
        free(collection->log);
        recorder_free(collection->recorder);
    }
    return status;
}

void request_from_arguments(struct target_request *request, const struct arguments *arguments,
                            struct error *error)
{
    request->link.files = arguments->files;
    request->link.error = error;
    request->name = operand_or(arguments, 0, request->name);
    request->words = arguments->passed_on;
}

const char *request_home(const struct target_request *request)
{
    return !target_is_booted(request) ? NULL : request->name ? request->name : request->boot.disk;
}
