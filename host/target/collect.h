/* The loop that run, record, top, stat and pmcstat share: from a feed to a profile and log. */
#ifndef HOST_TARGET_COLLECT_H
#define HOST_TARGET_COLLECT_H

#include "host/profile/recorder.h"
#include "host/target/target.h"

struct collection {
    struct feed *feed;
    struct profile *profile;
    struct recorder *recorder; /* may be NULL */
    struct output *log;
    const char *log_name;

    /* Both may be NULL. The first follows each record; the second comes many times a second. */
    void (*on_record)(void *context, const struct pmclog_header *record);
    void (*on_tick)(void *context);
    void *context, *tick_context;
};

bool collection_open_log(struct collection *collection, const char *path, struct error *error);

/* Runs until the feed ends, and closes it and the recorder. Returns the exit status. */
int collect(const struct collection *collection);

/* Takes the operand as the request's TARGET or SOURCE, and the words after "--" as arguments. */
void request_from_arguments(struct target_request *request, const struct arguments *arguments,
                            struct error *error);

/* The file or folder whose own folder is searched for symbols, or NULL. */
const char *request_home(const struct target_request *request);

#endif
