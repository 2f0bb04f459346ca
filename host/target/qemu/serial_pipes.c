#include "host/target/qemu/serial_pipes.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/feed/stream.h"
#include "host/util/memory.h"

enum {
    PIPE_BYTES = 1 << 20
};

static int make_pipe(const struct serial_pipes *pipes, const char *ending, struct error *error)
{
    char *path = xasprintf("%s%s", pipes->path, ending);
    int descriptor = mkfifo(path, 0600) == 0 ? open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC) : -1;

    if (descriptor < 0)
        error_set(error, EX_CANTCREAT, "%s: cannot make a pipe: %m", path);
    else
        fcntl(descriptor, F_SETPIPE_SZ, PIPE_BYTES);
    free(path);
    return descriptor;
}

struct feed *serial_pipes_open(struct serial_pipes *pipes, const struct feed_options *options,
                               struct error *error)
{
    const char *temporary = getenv("TMPDIR");
    char *folder = xasprintf("%s/pmckit-XXXXXX", temporary && *temporary ? temporary : "/tmp");

    if (!mkdtemp(folder)) {
        error_set(error, EX_CANTCREAT, "%s: cannot make a folder: %m", folder);
        free(folder);
        return NULL;
    }
    *pipes = (struct serial_pipes){folder, xasprintf("%s/link", folder)};

    int from_guest = make_pipe(pipes, ".out", error);
    int to_guest = from_guest < 0 ? -1 : make_pipe(pipes, ".in", error);

    if (to_guest >= 0)
        return stream_feed_adopt(from_guest, to_guest, "the guest's serial link", options, error);
    if (from_guest >= 0)
        close(from_guest);
    return NULL;
}

static void remove_pipe(const struct serial_pipes *pipes, const char *ending)
{
    char *path = xasprintf("%s%s", pipes->path, ending);

    unlink(path);
    free(path);
}

void serial_pipes_remove(struct serial_pipes *pipes)
{
    if (!pipes->folder)
        return;
    remove_pipe(pipes, ".in");
    remove_pipe(pipes, ".out");
    rmdir(pipes->folder);
    free(pipes->folder);
    free(pipes->path);
    *pipes = (struct serial_pipes){0};
}
