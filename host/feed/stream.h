/* A feed of bytes: a serial device, a socket, a pipe or a capture. Each returns NULL on failure. */
#ifndef HOST_FEED_STREAM_H
#define HOST_FEED_STREAM_H

#include "host/feed/feed.h"

struct feed *stream_feed_open(const char *name, const struct feed_options *options,
                              struct error *error);

/* Takes over the descriptors, which may be the same. `to_target` is -1 if there is no way back. */
struct feed *stream_feed_adopt(int from_target, int to_target, const char *name,
                               const struct feed_options *options, struct error *error);

#endif
