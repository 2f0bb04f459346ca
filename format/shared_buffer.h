/*
 * The buffer that the agent writes its records into: a ring of samples for each CPU, and one more
 * ring, the journal, for all other records. One reader merges them into a pmclog stream. That is
 * the host when the buffer is shared, and otherwise one of the agent's own links.
 *
 *     header | journal and CPU ring controls | journal data | each CPU's ring data
 *
 * Positions count bytes and wrap at 2^32. A record starts at its position modulo the ring's size
 * and is never split: it may run on into the slack that follows each ring.
 *
 * In a CPU's ring, a record's spare word is the journal position that it belongs before. It is
 * SHARED_HELD while the agent finds out whether the sample lies in an image not yet announced.
 *
 * A sample whose stack is still being walked is marked as cut and ends in zeros, which are room for
 * more frames. The reader takes the zeros off, as it does any room left in an extension record.
 */
#ifndef FORMAT_SHARED_BUFFER_H
#define FORMAT_SHARED_BUFFER_H

#include "format/extension.h"

#define SHARED_MAGIC 0x0174696B636D70EEull /* 0xEE "pmckit" 0x01 */

enum {
    SHARED_VERSION = 1,
    SHARED_MIN_RING = 1024,
    SHARED_MAX_RING = 1 << 30,
    SHARED_MAILBOX_BYTES = 1016,
    SHARED_HELD = 1, /* never a position, as those are multiples of 4 */
};

/* One control message. Its writer fills in `bytes` and `length`, then changes `sequence`. */
struct shared_mailbox {
    uint32_t sequence; /* a reply repeats its request's */
    uint32_t length;
    uint8_t bytes[SHARED_MAILBOX_BYTES];
};

struct shared_tally {
    uint64_t taken;
    uint64_t dropped;
    uint64_t reported; /* how many of `dropped` are in drop records */
};

/* The writer is the ring's CPU, or for the journal whoever holds the agent's lock. */
struct shared_ring {
    uint32_t head;       /* writer: end of the last whole record, stored with release order */
    uint32_t unfinished; /* writer: SHARED_HELD plus where the first unfinished walk is, or 0 */
    uint32_t unused[14];
    struct shared_tally tallies[MAX_EVENTS]; /* writer: this session's samples */
    uint32_t tail; /* reader: start of the first unread record; in a cache line of its own */
    uint32_t unused_too[15];
};

struct shared_geometry {
    uint32_t cpu_count;
    uint32_t ring_size;    /* a power of two */
    uint32_t journal_size; /* a power of two */
    uint32_t slack;        /* the longest record, a multiple of 8 */
};

struct shared_header {
    uint64_t magic; /* agent: written last */
    uint32_t version;
    uint32_t boot; /* agent: differs each time that it formats the buffer */
    struct shared_geometry geometry;
    uint32_t repeat_request; /* reader: changed to have the standing records sent again */
    uint32_t mid_log;        /* reader: it has taken an initialize record and no close yet */
    uint32_t unused[6];
    struct shared_mailbox request; /* host */
    struct shared_mailbox reply;   /* agent */
    struct shared_ring journal;
    struct shared_ring rings[];
};

_Static_assert(sizeof(struct shared_ring) == 320, "shared layout");
_Static_assert(sizeof(struct shared_header) == 2432, "shared layout");

/* The bytes that a buffer of this geometry takes. */
uint64_t shared_buffer_size(const struct shared_geometry *geometry);

/* Where a ring's data lies in the buffer. */
uint64_t shared_journal_offset(const struct shared_geometry *geometry);
uint64_t shared_ring_offset(const struct shared_geometry *geometry, uint32_t cpu);

bool shared_ring_is_half_full(const struct shared_ring *ring, uint32_t size);

enum shared_status {
    SHARED_OK,
    SHARED_EMPTY,         /* nothing to read now; from open, no agent has formatted it yet */
    SHARED_REBOOTED,      /* an agent formatted the buffer anew: open it again */
    SHARED_OTHER_VERSION, /* written by an agent with another layout */
    SHARED_DAMAGED,       /* from next, the damaged ring was emptied and reading can go on */
};

/* It trusts nothing in the buffer: the geometry is checked and kept here, records are copied. */
struct shared_reader {
    struct shared_header *buffer;
    struct shared_geometry geometry;
    uint32_t boot;
    uint32_t tally_cursor;
    bool joining;     /* skipping to the next initialize record */
    bool writer_gone; /* set by the owner: held samples will never be released */
};

/* If an earlier reader left mid-log, this one asks the agent to repeat the standing records. */
enum shared_status shared_reader_open(struct shared_reader *reader, void *buffer, uint64_t size);

/*
 * Take the next record in log order: an image or a thread comes before the samples that need it,
 * and its end after them. `record` has room for geometry.slack bytes, PMCLOG_MAX_RECORD at most.
 */
enum shared_status shared_reader_next(struct shared_reader *reader, struct pmclog_header *record);

/* The records that account for a CPU's samples. Each is written into `record`. */
void shared_make_drop(void *record, uint32_t event, uint32_t cpu, uint64_t count, uint64_t tsc);
void shared_make_totals(void *record, uint32_t event, uint32_t cpu,
                        const struct shared_tally *tally, uint64_t tsc);

/*
 * For a target that died before its close record: once the rings are empty, each call makes one
 * of the drop and TOTALS records that it did not write, until it returns false.
 */
bool shared_reader_salvage(struct shared_reader *reader, struct pmclog_header *record);

#endif
