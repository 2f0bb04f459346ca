/*
 * The grammar of a frame of records, which the encoder and the decoder share. Stacks are paths in
 * a table that both sides build, and forget at the start of each epoch. See
 * docs/internals/wire-format.md.
 */
#ifndef FORMAT_WIRE_CODEC_H
#define FORMAT_WIRE_CODEC_H

#include "format/catalog.h"
#include "format/wire/frame.h"

enum {
    CODEC_MAX_ENTRIES = 1 << 15,
    CODEC_MOST_LEAD_BITS = 4,
    CODEC_COUNT_BITS = 0,   /* the base width of a count of new entries */
    CODEC_OFFSET_BITS = 6,  /* of a difference between addresses */
    CODEC_SIBLING_BITS = 5, /* of one between leaves that have the same parent */
    CODEC_TIME_SHIFT = 8,   /* a sample's time is corrected in units of this power of two */
};

/*
 * An item starts with the header's `lead_bits` bits. Unless all are 1, they begin the id of a known
 * stack. Any other item has a further 1 bit for each place past ITEM_SIBLING, and all but the last
 * then have a 0.
 */
enum codec_item {
    ITEM_KNOWN_STACK,
    ITEM_SIBLING, /* a known stack with another leaf */
    ITEM_CONTEXT,
    ITEM_NEW_STACK,
    ITEM_RECORD,
    ITEM_TIME,
    ITEM_IMAGE, /* an image record that also becomes an entry */
    ITEM_END,
};

/* Who took a sample. Each frame starts with all fields 0. */
enum context_field {
    CONTEXT_CPU,
    CONTEXT_FLAGS,
    CONTEXT_COUNTER,
    CONTEXT_PID,
    CONTEXT_TID,
    CONTEXT_FIELDS,
};

/* When the sender wants a receipt. format/wire/term.h says what for. */
enum receipt_wish {
    RECEIPT_NEVER, /* the sender does not read the line, and a console may */
    RECEIPT_IF_OUT_OF_STEP,
    RECEIPT_NOW,
};

struct receipt {
    uint32_t session;
    uint8_t epoch; /* its low bits */
    bool in_step;  /* the reader has every frame of that epoch so far */
};

enum {
    RECEIPT_BYTES = 13 /* on the line; it fits a UART's FIFO */
};

void codec_write_receipt(uint8_t bytes[RECEIPT_BYTES], struct receipt receipt);

/* After the kind. False if the frame is too short. */
bool codec_get_receipt(struct frame_reader *reader, struct receipt *receipt);

struct codec_header {
    uint32_t session; /* differs between sessions */
    uint32_t frame;   /* counts up from 0 */
    uint32_t epoch;
    uint32_t next_id;
    uint64_t samples; /* in all earlier frames */
    uint64_t time;
    uint64_t step;     /* from one sample to the next, unless an ITEM_TIME says otherwise */
    uint8_t lead_bits; /* from 1 to CODEC_MOST_LEAD_BITS: more where most stacks are known */
    bool is_version_1; /* from the frame's kind */
    bool begins_epoch;
    enum receipt_wish wish;
};

void codec_put_header(struct frame_writer *writer, const struct codec_header *header);
void codec_get_header(struct frame_reader *reader, enum frame_kind kind,
                      struct codec_header *header);

/* `id` is that of an ITEM_KNOWN_STACK, which is then whole. One that is read may be too large. */
void codec_put_item(struct frame_writer *writer, const struct codec_header *header,
                    enum codec_item item, uint32_t id);
enum codec_item codec_get_item(struct frame_reader *reader, const struct codec_header *header,
                               uint32_t *id);

/* Any id that has been given out; 0 is the empty stack. The latest ones are a bit shorter. */
void codec_put_id(struct frame_writer *writer, const struct codec_header *header, uint32_t id);
uint32_t codec_get_id(struct frame_reader *reader, const struct codec_header *header);

void codec_context_of(const struct pmclog_callchain *sample, uint32_t context[CONTEXT_FIELDS]);
void codec_apply_context(struct pmclog_callchain *sample, const uint32_t context[CONTEXT_FIELDS]);

/* The most bits that an id takes, when `next_id` is the first one not given out. */
static inline unsigned codec_id_bits(uint32_t next_id)
{
    return next_id > 1 ? 32 - (unsigned)__builtin_clz(next_id - 1) : 0;
}

#endif
