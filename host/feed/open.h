/* Opens the kind of feed that a name stands for. */
#ifndef HOST_FEED_OPEN_H
#define HOST_FEED_OPEN_H

#include "host/feed/feed.h"

/*
 * `name` is a serial device, a file, "-", shm:FILE, unix:PATH or tcp:HOST:PORT. Only listens: see
 * host/target/target.h to boot or start a target. NULL on failure. `error` must outlive the feed.
 */
struct feed *feed_open(const char *name, const struct feed_options *options, struct error *error);

#endif
