#include "host/feed/shared.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/control.h"
#include "host/util/clock.h"
#include "host/util/diag.h"
#include "host/util/memory.h"

enum {
    POLL_MS = 2
};

static const double REPLY_SECONDS = 2;

struct shared_feed {
    struct feed feed;
    int descriptor;
    void *memory;
    size_t size;
    struct shared_reader reader;
    bool is_open, writer_gone;
    bool has_name; /* or else it is in memory, and its owner knows when the writer has gone */
    enum shared_status refusal;
    uint64_t damaged, left_to_drain;
    uint64_t record[PMCLOG_MAX_RECORD / 8];
};

static bool try_open(struct shared_feed *shared)
{
    if (!shared->is_open) {
        shared->refusal = shared_reader_open(&shared->reader, shared->memory, shared->size);
        shared->is_open = shared->refusal == SHARED_OK;
    }
    shared->reader.writer_gone = shared->writer_gone;
    return shared->is_open;
}

static void drain(struct feed *feed)
{
    struct shared_feed *shared = (struct shared_feed *)feed;

    if (!shared->writer_gone)
        shared->left_to_drain = shared->size;
    shared->writer_gone = true;
}

/* Linux grants this lease only if no one else has the file open. */
static bool is_abandoned(const struct shared_feed *shared)
{
    signal(SIGIO, SIG_IGN);
    return fcntl(shared->descriptor, F_SETLEASE, F_WRLCK) == 0 &&
           fcntl(shared->descriptor, F_SETLEASE, F_UNLCK) == 0;
}

static enum feed_state next(struct feed *feed, int timeout_ms, const struct pmclog_header **result)
{
    struct shared_feed *shared = (struct shared_feed *)feed;
    struct pmclog_header *record = (struct pmclog_header *)shared->record;
    enum shared_status status =
        try_open(shared) ? shared_reader_next(&shared->reader, record) : SHARED_EMPTY;

    *result = record;
    shared->is_open &= status != SHARED_REBOOTED;
    shared->damaged += status == SHARED_DAMAGED;

    /* A writer that goes on cannot keep a drain from ending. */
    if (shared->writer_gone && status != SHARED_EMPTY) {
        uint64_t spent = status == SHARED_OK ? record->length : shared->size / 64 + 1;

        if (spent > shared->left_to_drain)
            return FEED_END;
        shared->left_to_drain -= spent;
    }
    if (status == SHARED_OK) {
        feed->status.bytes_received += record->length;
        return FEED_RECORD;
    }
    if (status != SHARED_EMPTY)
        return FEED_IDLE;
    if (shared->writer_gone)
        return shared->is_open && feed->records && shared_reader_salvage(&shared->reader, record)
                   ? FEED_RECORD
                   : FEED_END;
    if (shared->has_name && shared->refusal != SHARED_EMPTY && is_abandoned(shared))
        drain(feed);
    else
        poll(NULL, 0, MIN(timeout_ms, POLL_MS));
    return FEED_IDLE;
}

static bool request(struct feed *feed, const char *text, struct control_reply *reply)
{
    struct shared_feed *shared = (struct shared_feed *)feed;
    struct shared_header *buffer = shared->memory;
    double deadline = monotonic_seconds() + REPLY_SECONDS;

    while (!try_open(shared)) {
        if (monotonic_seconds() > deadline || feed->stopping)
            return false;
        poll(NULL, 0, POLL_MS);
    }

    uint32_t sequence = __atomic_load_n(&buffer->request.sequence, __ATOMIC_RELAXED) + 1;

    buffer->request.length = (uint32_t)strlen(text);
    memcpy(buffer->request.bytes, text, strlen(text));
    __atomic_store_n(&buffer->request.sequence, sequence, __ATOMIC_RELEASE);
    while (__atomic_load_n(&buffer->reply.sequence, __ATOMIC_ACQUIRE) != sequence) {
        if (monotonic_seconds() > deadline ||
            (feed->target_is_gone && feed->target_is_gone(feed->context)))
            return false;
        poll(NULL, 0, POLL_MS);
    }
    memcpy(reply, buffer->reply.bytes, sizeof(*reply));
    return true;
}

static int close_shared(struct feed *feed)
{
    struct shared_feed *shared = (struct shared_feed *)feed;
    int status = shared->damaged || shared->refusal > SHARED_EMPTY ? EX_DATAERR : 0;

    if (shared->refusal == SHARED_OTHER_VERSION)
        diag_note("%s: was written by another version of the agent", feed->name);
    else if (status)
        diag_note("%s: something wrote over the shared buffer, so records are missing", feed->name);
    munmap(shared->memory, shared->size);
    close(shared->descriptor);
    free(shared);
    return status;
}

static void *map_buffer(int descriptor, const char *name, struct stat *status, struct error *error)
{
    if (fstat(descriptor, status) != 0 || (size_t)status->st_size < sizeof(struct shared_header)) {
        error_set(error, EX_DATAERR, "%s: is too small to be a shared buffer", name);
        return NULL;
    }

    void *memory =
        mmap(NULL, (size_t)status->st_size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);

    if (memory != MAP_FAILED)
        return memory;
    error_set(error, EX_NOINPUT, "%s: cannot map: %m", name);
    return NULL;
}

struct feed *shared_feed_open(int descriptor, const char *name, struct error *error)
{
    static const struct feed_operations operations = {next, request, drain, close_shared};
    struct stat status;
    void *memory = map_buffer(descriptor, name, &status, error);

    if (!memory) {
        close(descriptor);
        return NULL;
    }

    struct shared_feed *shared = xcalloc(1, sizeof(*shared));

    shared->feed =
        (struct feed){.operations = &operations, .name = name, .error = error, .can_request = true};
    shared->descriptor = descriptor;
    shared->memory = memory;
    shared->size = (size_t)status.st_size;
    shared->has_name = status.st_nlink > 0;
    shared->refusal = SHARED_EMPTY;
    return &shared->feed;
}
