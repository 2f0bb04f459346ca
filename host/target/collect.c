#include "host/target/collect.h"

#include "host/profile/evening.h"
#include "host/util/clock.h"
#include "host/util/diag.h"

enum {
    WAIT_MS = 20,
    RECORDS_PER_TICK = 4096,
};

static const double FLUSH_SECONDS = 0.2;

static void start_recorder(struct collection *collection, const char *name)
{
    collection->log_name = name;
    collection->recorder = recorder_new(&collection->log, collection->profile);
}

bool collection_open_log(struct collection *collection, const char *path, struct error *error)
{
    if (!output_open_recording(&collection->log, path, collection->profile->options.files, error))
        return false;
    start_recorder(collection, path);
    return !output_is_terminal(&collection->log) ||
           error_set(error, EX_USAGE, "a log is binary: name a file with -o");
}

void collection_adopt_log(struct collection *collection, int descriptor, const char *name,
                          struct error *error)
{
    output_adopt(&collection->log, descriptor, name, error);
    start_recorder(collection, name);
}

/* A sampled event has a count too, but that alone is not what the user came for. */
static bool has_measured(const struct profile *profile)
{
    bool has_count = profile->thread_count_count > 0;

    for (size_t i = 0; !profile->quality.recorded && !has_count && i < profile->reading_count; i++)
        has_count = !profile->events[profile->readings[i].event].sampled;
    return profile->quality.recorded || has_count;
}

static bool log_is_wanted(const struct collection *collection)
{
    return has_measured(collection->profile) ||
           (collection->profile->event_count && !output_displaces(&collection->log));
}

static void read_feed(struct collection *collection)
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

        /* So that a recorder which is killed leaves all but its last moment. */
        if (collection->recorder && monotonic_seconds() > flushed_at + FLUSH_SECONDS) {
            if (log_is_wanted(collection))
                output_flush(&collection->log);
            flushed_at = monotonic_seconds();
        }
        if (feed->error->status)
            feed_stop(feed);
        if (collection->on_tick)
            collection->on_tick(collection->tick_context);
    }
    collection->was_selftest = feed->is_selftest;
}

static void close_log(struct collection *collection, int status)
{
    const struct profile *profile = collection->profile;

    /* Only our own logs show whether anything was counted. */
    bool is_accepted = !status && profile->event_count &&
                       (collection->accepts_nothing || !profile->logs[0].from_agent);
    bool is_wanted = is_accepted || log_is_wanted(collection);

    if (is_wanted)
        output_flush(&collection->log);
    else if (profile->event_count)
        diag_note("%s: is left as it was, since nothing was recorded", collection->log_name);
    collection->log_is_written = output_discard(&collection->log) && is_wanted;
    if (collection->log_is_written)
        even_out_log(profile, collection->log_name);
    recorder_free(collection->recorder);
    collection->recorder = NULL;
}

int collect(struct collection *collection, const struct target_request *request,
            struct error *error)
{
    int status = 0;

    if (!collection->feed && !error->status)
        collection->feed = target_open(request, error);
    if (collection->feed) {
        if (!error->status)
            read_feed(collection);
        status = feed_close(collection->feed);
        collection->feed = NULL;
    }
    if (collection->recorder)
        close_log(collection, status);
    return status ? status : error->status;
}

void request_from_arguments(struct target_request *request, const struct arguments *arguments)
{
    if (arguments->operands.count)
        request->name = arguments->operands.words[0];
    request->words = arguments->passed_on;
    request->link.files = arguments->files;
}

const char *request_home(const struct target_request *request)
{
    return !target_is_booted(request) ? NULL : request->name ? request->name : request->boot.disk;
}
