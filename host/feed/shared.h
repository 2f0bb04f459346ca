/* A feed from the shared buffer, in a file that QEMU or another process maps too. */
#ifndef HOST_FEED_SHARED_H
#define HOST_FEED_SHARED_H

#include "host/feed/feed.h"

/* Takes over the descriptor. NULL on failure. */
struct feed *shared_feed_open(int descriptor, const char *name, struct error *error);

#endif
