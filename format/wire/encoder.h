/* Turns records into frames. It does a bounded amount of work for each record, and never waits. */
#ifndef FORMAT_WIRE_ENCODER_H
#define FORMAT_WIRE_ENCODER_H

#include "format/wire/record.h"
#include "format/wire/term.h"

enum {
    ENCODER_MIN_MEMORY = 40 * 1024,
    ENCODER_IMAGES = 64, /* that one epoch can touch */
};

struct encoder_entry {
    uint64_t address;
    uint16_t parent;
    uint16_t image; /* the entry of the image that holds the address, or 0 */
    uint16_t next;  /* with the same hash of parent and address */
};

struct encoder {
    struct codec_header header; /* as the next item finds things */
    struct frame_writer writer;
    bool frame_is_open;
    bool from_agent;
    bool closing; /* the session's last frames are sent twice, as nothing follows to mend them */
    uint32_t context[CONTEXT_FIELDS];
    struct record_history history;
    uint32_t known_items, other_items; /* in this frame */
    uint64_t frame_step;
    uint64_t last_sample_time;

    struct term term;
    uint32_t baud;
    bool listens; /* set by the owner, if it passes FRAME_RECEIPT frames to encoder_hear() */
    bool epoch_is_over;

    bool repeating; /* the standing records, up to `repeat_budget` bytes of the optional ones */
    uint32_t repeat_offset, repeat_skip, repeat_seen, repeat_budget;
    uint64_t repeat_time;

    struct catalog catalog;
    struct encoder_image {
        uint64_t start, end;
        uint16_t id;
    } images[ENCODER_IMAGES];
    uint32_t image_count;

    uint32_t capacity; /* of entries; a power of two */
    struct encoder_entry *entries;

    /* Neither index is cleared for a new epoch, so what it holds is checked. */
    uint16_t *by_path; /* a bucket for each entry */
    uint16_t *hints;   /* two for each: one that may lie near an address */
    uint16_t last_path[PMCLOG_MAX_FRAMES];
    uint32_t last_depth;
    uint8_t *frame;
};

/* `memory` is aligned to 8. */
void encoder_init(struct encoder *encoder, void *memory, size_t size, uint32_t baud);

/* A finished frame, valid until the next call. */
struct encoded {
    const uint8_t *bytes;
    uint32_t length; /* 0 if no frame was finished */
    uint32_t copies; /* how often to send it */
    bool taken;      /* else offer the same record again */
};

/* The record is sound (pmclog_header_is_sound). */
struct encoded encoder_add(struct encoder *encoder, const struct pmclog_header *record);

/* Finishes the open frame, if there is one. */
struct encoded encoder_flush(struct encoder *encoder);

/* Takes a FRAME_RECEIPT frame, after its kind. */
void encoder_hear(struct encoder *encoder, struct frame_reader *reader);

#endif
