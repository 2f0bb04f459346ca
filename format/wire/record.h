/* Records other than samples, inside a frame. The two commonest kinds have short forms. */
#ifndef FORMAT_WIRE_RECORD_H
#define FORMAT_WIRE_RECORD_H

#include "format/wire/codec.h"

/* What the short forms are coded against. Each frame starts with all fields 0. */
struct record_history {
    uint64_t address;
    uint32_t code_offset;
    uint8_t image_flags;
};

/* The header's time moves on to the record's. */
void record_put(struct frame_writer *writer, struct codec_header *header,
                struct record_history *history, const struct pmclog_header *record);

/* False if it is not a sound record. `record` has room for PMCLOG_MAX_RECORD bytes. */
bool record_get(struct frame_reader *reader, struct codec_header *header,
                struct record_history *history, struct pmclog_header *record);

#endif
