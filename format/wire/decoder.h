/* Turns frames back into records. A sample that rests on a gap is counted, not guessed. */
#ifndef FORMAT_WIRE_DECODER_H
#define FORMAT_WIRE_DECODER_H

#include "format/wire/record.h"

typedef void decoder_output(void *context, const struct pmclog_header *record);

struct decoder {
    decoder_output *output;
    void *context;

    struct codec_header header; /* as the next item finds things */
    struct record_history history;
    bool in_session;
    bool initialized; /* the session's initialize record has gone out */
    bool closed;
    bool in_step; /* it has every frame of this epoch */
    bool owes_receipt;
    uint64_t lost, missed; /* samples not yet in a drop record: on the link, and before joining */

    struct catalog catalog; /* what has gone out and still stands */
    struct decoder_entry {
        uint64_t address;
        uint16_t parent, depth;
        bool has_address, has_stack, has_image;
    } entries[CODEC_MAX_ENTRIES];
    uint64_t record[PMCLOG_MAX_RECORD / 8];
    uint8_t catalog_bytes[1 << 20];
};

/* `decoder` is all zeros. */
void decoder_init(struct decoder *decoder, decoder_output *output, void *context);

/* Takes a frame of records, after its kind. False if it is malformed, though its check held. */
bool decoder_add_frame(struct decoder *decoder, enum frame_kind kind, struct frame_reader *reader);

/* Whether the last frame calls for a receipt, which is then in `bytes`. Sending it is optional. */
bool decoder_take_receipt(struct decoder *decoder, uint8_t bytes[RECEIPT_BYTES]);

#endif
