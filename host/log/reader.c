#include "host/log/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>
#include <zlib.h>

#include "format/pmclog.h"
#include "format/wire/frame.h"
#include "host/util/memory.h"
#include "host/util/output.h"

struct log_reader {
    char *name;
    gzFile file;
    struct log_splitter *splitter;
    bool ended, closed, failed;
};

static size_t fill(struct log_reader *reader, const uint8_t **bytes)
{
    size_t room;
    void *space = log_splitter_space(reader->splitter, &room);
    int count = gzread(reader->file, space, (unsigned)room), cause = Z_OK;

    if (count <= 0) {
        const char *text = gzerror(reader->file, &cause);

        reader->ended = true;
        reader->failed = cause != Z_OK && cause != Z_BUF_ERROR;
        if (cause != Z_OK)
            diag_note("%s: cannot read all of it: %s", reader->name,
                      cause == Z_ERRNO ? strerror(errno) : strrchr(text, ':') + 2);
    }
    *bytes = space;
    log_splitter_add(reader->splitter, (size_t)MAX(count, 0));
    return (size_t)MAX(count, 0);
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

int log_open_descriptor(int descriptor, const char *name, struct log_reader **result)
{
    struct log_reader *reader = xcalloc(1, sizeof(*reader));
    const uint8_t *bytes;

    reader->name = xstrdup(name);
    reader->splitter = log_splitter_new();
    reader->file = gzdopen(descriptor, "rb");

    size_t size = fill(reader, &bytes);
    const char *kind = foreign_kind(bytes, size);

    *result = reader;
    if (!kind)
        return 0;

    bool failed = reader->failed;

    if (!failed)
        diag_note("%s: is %s", name, kind);
    log_close(reader);
    return failed ? EX_NOINPUT : EX_DATAERR;
}

int log_open(const char *path, struct log_reader **reader)
{
    bool is_input = strcmp(path, "-") == 0;
    int descriptor = is_input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

    if (descriptor >= 0)
        return log_open_descriptor(descriptor, is_input ? "standard input" : path, reader);
    diag_note("%s: cannot read: %m", path);
    return EX_NOINPUT;
}

const void *log_next(struct log_reader *reader)
{
    const struct pmclog_header *record;
    const uint8_t *bytes;

    if (reader->closed)
        return NULL;
    while (!(record = log_splitter_next(reader->splitter)) && !reader->ended)
        fill(reader, &bytes);
    reader->closed = record && record->type == PMCLOG_CLOSE;
    return record;
}

const struct log_damage *log_damage(const struct log_reader *reader)
{
    return log_splitter_damage(reader->splitter);
}

int log_close(struct log_reader *reader)
{
    const struct log_damage *damage = log_damage(reader);
    int status = reader->failed ? EX_IOERR : damage->places ? EX_DATAERR : 0;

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
    gzclose(reader->file);
    log_splitter_free(reader->splitter);
    free(reader->name);
    free(reader);
    return status;
}
