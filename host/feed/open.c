#include "host/feed/open.h"

#include <fcntl.h>

#include "host/feed/shared.h"
#include "host/feed/stream.h"
#include "host/util/file_ledger.h"
#include "host/util/interrupt.h"

struct feed *feed_open(const char *name, const struct feed_options *options, struct error *error)
{
    interrupt_catch();
    if (strncasecmp(name, "shm:", strlen("shm:")) != 0)
        return stream_feed_open(name, options, error);

    const char *path = name + strlen("shm:");
    int descriptor = open(path, O_RDWR | O_CLOEXEC);

    if (descriptor < 0) {
        error_set(error, EX_NOINPUT, "%s: cannot open: %m", path);
        return NULL;
    }
    ledger_add_input(options->files, path);
    return shared_feed_open(descriptor, name, error);
}
