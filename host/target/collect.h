/* The loop that run, record, top, stat and pmcstat share: from a feed to a profile and log. */
#ifndef HOST_TARGET_COLLECT_H
#define HOST_TARGET_COLLECT_H

#include "host/profile/recorder.h"
#include "host/target/target.h"
#include "host/util/output.h"

/* Set the first group, and zero the rest. It must not move once it has a log. */
struct collection {
    struct profile *profile;
    struct feed *feed;    /* if NULL, collect() opens the request's target */
    bool accepts_nothing; /* a good run with no samples is wanted, so it may replace a log */

    /* Both may be NULL. The first follows each record; the second comes many times a second. */
    void (*on_record)(void *context, const struct pmclog_header *record);
    void (*on_tick)(void *context);
    void *context, *tick_context;

    struct recorder *recorder; /* NULL without a log */
    struct output log;
    const char *log_name;

    bool log_is_written;
    bool was_selftest; /* the agent tested itself, which makes no log */
};

/* An earlier file of that name becomes PATH.old, but only once something has been measured. */
bool collection_open_log(struct collection *collection, const char *path, struct error *error);

/* Records to an open descriptor, which it takes over. */
void collection_adopt_log(struct collection *collection, int descriptor, const char *name,
                          struct error *error);

/*
 * Runs until the feed ends, and closes it and the log. Returns the exit status. If the error is
 * already set, it only closes them.
 */
int collect(struct collection *collection, const struct target_request *request,
            struct error *error);

/* Takes the operand as the request's TARGET or SOURCE, and the words after "--" as arguments. */
void request_from_arguments(struct target_request *request, const struct arguments *arguments);

/* The file or folder whose own folder is searched for symbols, or NULL. */
const char *request_home(const struct target_request *request);

#endif
