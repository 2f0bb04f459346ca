#include "host/log/splitter.h"

#include "format/extension.h"
#include "host/util/memory.h"

enum {
    BUFFER_SIZE = 128 * 1024 /* stays in the cache between the read and the use */
};

struct log_splitter {
    size_t start, end;
    uint64_t offset; /* in the stream, of the buffer's first byte */
    bool ended, searching;
    bool is_ours; /* this log has had an extension record */
    struct log_damage damage;
    uint8_t buffer[BUFFER_SIZE];
};

struct log_splitter *log_splitter_new(void)
{
    return xcalloc(1, sizeof(struct log_splitter));
}

void log_splitter_free(struct log_splitter *splitter)
{
    free(splitter);
}

void *log_splitter_space(struct log_splitter *splitter, size_t *room)
{
    memmove(splitter->buffer, splitter->buffer + splitter->start, splitter->end - splitter->start);
    splitter->offset += splitter->start;
    splitter->end -= splitter->start;
    splitter->start = 0;
    *room = BUFFER_SIZE - splitter->end;
    return splitter->buffer + splitter->end;
}

void log_splitter_add(struct log_splitter *splitter, size_t count)
{
    splitter->end += count;
    splitter->ended = !count;
}

size_t log_splitter_unread(const struct log_splitter *splitter)
{
    return splitter->end - splitter->start;
}

static const struct pmclog_header *header_at(const struct log_splitter *splitter, size_t at)
{
    return (const struct pmclog_header *)(splitter->buffer + at);
}

static void skip_byte(struct log_splitter *splitter)
{
    if (!splitter->searching && !splitter->damage.places++) {
        const struct pmclog_header *header = header_at(splitter, splitter->start);

        splitter->damage.first_offset = splitter->offset + splitter->start;
        if (header->magic == PMCLOG_MAGIC && header->length > PMCLOG_MAX_RECORD)
            splitter->damage.excess_length = header->length;
    }
    splitter->searching = true;
    splitter->damage.skipped_bytes++;
    splitter->start++;
}

/*
 * If bytes went missing inside a record, its tail is the start of later ones. Reading that as
 * frames would make a wrong stack, so a sample that holds a record's header is given up.
 */
static bool swallows_a_record(const struct log_splitter *splitter, size_t length)
{
    for (size_t at = splitter->start + 4; at < splitter->start + length; at++) {
        if (at + sizeof(struct pmclog_header) <= splitter->end &&
            pmclog_header_is_sound(header_at(splitter, at)))
            return true;
    }
    return false;
}

/* The next log's records are sound, so a cut record that ends at one of them would look whole. */
static bool swallows_a_run(const struct log_splitter *splitter, size_t length)
{
    for (size_t at = splitter->start + 4; at < splitter->start + length; at++) {
        const struct pmclog_initialize *start = (const void *)header_at(splitter, at);

        if (at + offsetof(struct pmclog_initialize, cpu_type) <= splitter->end &&
            start->header.magic == PMCLOG_MAGIC && start->header.type == PMCLOG_INITIALIZE &&
            start->header.length == sizeof(*start) &&
            (start->version == PMCLOG_VERSION_9 || start->version == PMCLOG_VERSION_10))
            return true;
    }
    return false;
}

static const struct pmclog_header *next_stored(struct log_splitter *splitter)
{
    for (;; skip_byte(splitter)) {
        const struct pmclog_header *header = header_at(splitter, splitter->start);
        size_t left = splitter->end - splitter->start;
        bool has_header = left >= sizeof(*header);

        if (has_header && !pmclog_header_is_sound(header))
            continue;
        if (has_header && header->length > left && splitter->ended &&
            swallows_a_record(splitter, left))
            continue;
        if (!has_header || header->length > left) {
            if (splitter->ended) {
                *(splitter->searching ? &splitter->damage.skipped_bytes
                                      : &splitter->damage.cut_bytes) += left;
                splitter->start = splitter->end;
            }
            return NULL;
        }

        /* After damage, one sound header could be chance; two in a row are not. */
        bool sees_next = left - header->length >= sizeof(*header);

        if (!sees_next && splitter->searching && !splitter->ended)
            return NULL;

        const struct pmclog_header *next = header_at(splitter, splitter->start + header->length);

        if (sees_next && !pmclog_header_is_sound(next) && header->type != PMCLOG_CLOSE &&
            (splitter->searching || swallows_a_record(splitter, header->length)))
            continue;

        /* No log starts with samples, so most records are spared this search. */
        if (!(sees_next && next->type == PMCLOG_CALLCHAIN) &&
            swallows_a_run(splitter, header->length))
            continue;
        splitter->searching = false;
        splitter->start += header->length;
        return header;
    }
}

/* Makes it a callchain again, where it lies. */
static const struct pmclog_header *unhide(struct log_splitter *splitter,
                                          const struct extension_header *hidden)
{
    const size_t length = sizeof(struct pmclog_header) + hidden->payload_length;
    const size_t payload = (size_t)((const uint8_t *)(hidden + 1) - splitter->buffer);
    struct pmclog_header *header = (void *)(splitter->buffer + payload - sizeof(*header));

    *header = pmclog_make_header(PMCLOG_CALLCHAIN, length, hidden->header.tsc);
    return header;
}

const void *log_splitter_next(struct log_splitter *splitter)
{
    const size_t least_sample = sizeof(struct pmclog_callchain) - sizeof(struct pmclog_header);
    const struct pmclog_header *record;

    do
        record = next_stored(splitter);
    while (record && record->type == PMCLOG_CALLCHAIN && splitter->is_ours &&
           (((const struct pmclog_callchain *)record)->cpuflags & PMCLOG_SAMPLE_COPY));
    if (!record || record->type == PMCLOG_CALLCHAIN)
        return record;
    splitter->is_ours =
        extension_of(record) || (splitter->is_ours && record->type != PMCLOG_INITIALIZE);
    if (extension_payload(record, EXTENSION_HIDDEN_SAMPLE, least_sample))
        return unhide(splitter, extension_of(record));
    return record;
}

const struct log_damage *log_splitter_damage(const struct log_splitter *splitter)
{
    return &splitter->damage;
}

void log_splitter_set_damage(struct log_splitter *splitter, const struct log_damage *damage)
{
    splitter->damage = *damage;
}
