#include "host/log/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "format/pmclog.h"
#include "format/wire/frame.h"
#include "host/log/unpacker.h"
#include "host/util/diag.h"
#include "host/util/memory.h"

/* What a file is shows in its start, which a pipe may give in small pieces. */
enum {
    BYTES_TO_JUDGE = 64 * 1024
};

struct log_reader {
    char *name;
    int descriptor;
    struct unpacker *unpacker;
    bool has_read_all;
    const uint8_t *piece; /* unpacked, and not yet in the splitter */
    size_t piece_size;
    struct log_splitter *splitter;
    struct error *error;
    bool ended; /* the splitter has all of the bytes */

    uint64_t run, chosen_run;
    bool has_begun, closed, is_done;
    struct log_damage damage_at_close;
    uint64_t stray_records; /* between a close record and the next run */
};

static void fail_to_read(struct log_reader *reader, const char *cause)
{
    error_set(reader->error, reader->has_begun ? EX_IOERR : EX_NOINPUT,
              "%s: cannot read all of it: %s", reader->name, cause);
}

static void read_file(struct log_reader *reader)
{
    size_t room;
    uint8_t *space = unpacker_space(reader->unpacker, &room);
    const ssize_t count = TEMP_FAILURE_RETRY(read(reader->descriptor, space, room));

    if (count < 0)
        fail_to_read(reader, strerror(errno));
    reader->has_read_all = count <= 0;
    unpacker_add(reader->unpacker, (size_t)MAX(count, 0));
}

/* Gives the splitter the next piece, and returns its size. */
static size_t fill(struct log_reader *reader)
{
    struct unpacker *unpacker = reader->unpacker;
    size_t room;

    while (!reader->piece_size && !(reader->piece_size = unpacker_next(unpacker, &reader->piece)) &&
           !reader->has_read_all && !unpacker_damage(unpacker))
        read_file(reader);

    void *space = log_splitter_space(reader->splitter, &room);
    const size_t size = MIN(reader->piece_size, room);

    memcpy(space, reader->piece, size);
    log_splitter_add(reader->splitter, size);
    reader->piece += size;
    reader->piece_size -= size;
    reader->ended = !size;
    if (reader->ended && unpacker_damage(unpacker))
        fail_to_read(reader, unpacker_damage(unpacker));
    else if (reader->ended && unpacker_is_inside(unpacker))
        diag_warn("%s: its compressed data is cut off", reader->name);
    return size;
}

/* What the file is instead, or NULL if it may be a log. */
static const char *foreign_kind(const uint8_t *bytes, size_t size)
{
    static const struct {
        const char *magic;
        size_t size;
        const char *kind;
    } kinds[] = {
        {"MZ", 2, "a PE program; to profile it, use pmckit run"},
        {"\177ELF", 4, "an ELF program; to profile it, use pmckit run"},
        {"PERFILE2", 8, "a perf.data file, which pmckit does not read"},
        {"\x14\x00\x02\xee", 4,
         "a pmclog of version 3.1 or earlier (FreeBSD 10); pmckit reads 9.3 and 10.0"},
        {"\xfd"
         "7zXZ",
         5, "compressed with xz; unpack it first"},
        {"\x28\xb5\x2f\xfd", 4, "compressed with zstd; unpack it first"},
        {"\xee"
         "pmckit",
         7, "a shared buffer; read it with pmckit record shm:FILE"},
        {"LCMP", 4, "from FreeBSD's `pmc record`, whose format pmckit does not read"},
    };

    if (!size)
        return "empty";
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        if (size >= kinds[i].size && memcmp(bytes, kinds[i].magic, kinds[i].size) == 0)
            return kinds[i].kind;
    }
    if (size >= sizeof(struct pmclog_header) && pmclog_header_is_sound((const void *)bytes))
        return NULL;
    for (size_t at = 0; at + 2 * sizeof(struct pmclog_header) <= size; at++) {
        const struct pmclog_header *header = (const void *)(bytes + at);

        if (pmclog_header_is_sound(header) && at + header->length + sizeof(*header) <= size &&
            pmclog_header_is_sound((const void *)(bytes + at + header->length)))
            return NULL;
    }
    if (memchr(bytes, FRAME_OPEN, size) && memchr(bytes, FRAME_CLOSE, size))
        return "not a pmclog file; if it is a serial capture, decode it with pmckit record";
    return size < sizeof(struct pmclog_header) ? "too short to hold a pmclog record"
                                               : "not a pmclog file";
}

static void free_reader(struct log_reader *reader)
{
    close(reader->descriptor);
    unpacker_free(reader->unpacker);
    log_splitter_free(reader->splitter);
    free(reader->name);
    free(reader);
}

struct log_reader *log_open_descriptor(int descriptor, const char *name, uint64_t run,
                                       struct error *error)
{
    struct log_reader *reader = xmalloc(sizeof(*reader));

    *reader = (struct log_reader){.name = xstrdup(name),
                                  .descriptor = descriptor,
                                  .unpacker = unpacker_new(),
                                  .splitter = log_splitter_new(),
                                  .error = error,
                                  .run = 1,
                                  .chosen_run = run};

    size_t size;
    const uint8_t *bytes = log_splitter_space(reader->splitter, &size);

    for (size = 0; size < BYTES_TO_JUDGE && !reader->ended;)
        size += fill(reader);

    const char *kind = foreign_kind(bytes, size);

    if (!kind)
        return reader;
    error_set(error, EX_DATAERR, "%s: is %s", name, kind);
    free_reader(reader);
    return NULL;
}

struct log_reader *log_open(const char *path, uint64_t run, struct error *error)
{
    bool is_input = strcmp(path, "-") == 0;
    int descriptor = is_input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

    if (descriptor >= 0)
        return log_open_descriptor(descriptor, is_input ? "standard input" : path, run, error);
    error_set(error, EX_NOINPUT, "%s: cannot read: %m", path);
    return NULL;
}

/* Returns whether the record belongs to a run that is wanted. */
static bool follow_runs(struct log_reader *reader, const struct pmclog_header *record)
{
    if (record->type == PMCLOG_INITIALIZE && reader->has_begun) {
        reader->is_done = reader->run++ == reader->chosen_run;
        reader->closed = false;
        if (reader->run == reader->chosen_run)
            log_splitter_set_damage(reader->splitter, &(struct log_damage){0});
    }

    const bool is_chosen = !reader->chosen_run || reader->run == reader->chosen_run;

    if (reader->closed) {
        reader->stray_records += is_chosen;
        return false;
    }
    if (record->type == PMCLOG_CLOSE) {
        reader->closed = true;
        reader->damage_at_close = *log_damage(reader);
    }
    reader->has_begun |=
        record->type == PMCLOG_INITIALIZE || record->type == PMCLOG_CALLCHAIN || reader->closed;
    return is_chosen;
}

/* Bytes after the last log that hold no record, such as a block's padding, harm no run. */
static void finish(struct log_reader *reader)
{
    const struct log_damage *all = log_damage(reader), *earlier = &reader->damage_at_close;
    const uint64_t tail = all->skipped_bytes + all->cut_bytes - earlier->skipped_bytes;

    reader->is_done = true;
    if (reader->run < reader->chosen_run) {
        error_set(reader->error, EX_NOINPUT,
                  "%s: has no run %" PRIu64 ", as it holds only %" PRIu64, reader->name,
                  reader->chosen_run, reader->run);
    } else if (reader->closed && !reader->stray_records && tail) {
        diag_warn("%s: the %" PRIu64 " bytes after its last log hold no record", reader->name,
                  tail);
        log_splitter_set_damage(reader->splitter, earlier);
    }
}

const void *log_next(struct log_reader *reader)
{
    while (!reader->is_done) {
        const struct pmclog_header *record = log_splitter_next(reader->splitter);

        if (record && follow_runs(reader, record))
            return record;
        if (!record && reader->ended)
            finish(reader);
        else if (!record)
            fill(reader);
    }
    return NULL;
}

const struct log_damage *log_damage(const struct log_reader *reader)
{
    return log_splitter_damage(reader->splitter);
}

int log_close(struct log_reader *reader)
{
    const struct log_damage *damage = log_damage(reader);
    int status = reader->error->status ? reader->error->status : damage->places ? EX_DATAERR : 0;

    if (damage->places)
        diag_warn("%s: skipped %" PRIu64 " damaged bytes in %" PRIu64
                  " place%s, the first at offset %" PRIu64,
                  reader->name, damage->skipped_bytes, damage->places,
                  damage->places == 1 ? "" : "s", damage->first_offset);
    if (damage->excess_length)
        diag_warn("%s: the record there has %" PRIu32 " bytes, past the limit of %d (%d frames)",
                  reader->name, damage->excess_length, PMCLOG_MAX_RECORD, PMCLOG_MAX_FRAMES);
    if (damage->cut_bytes)
        diag_warn("%s: is cut off, %" PRIu64 " bytes into a record", reader->name,
                  damage->cut_bytes);
    if (reader->stray_records)
        diag_warn("%s: %" PRIu64
                  " records follow a close record and start no log, so they are left out",
                  reader->name, reader->stray_records);
    free_reader(reader);
    return status;
}
