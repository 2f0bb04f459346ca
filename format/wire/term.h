/*
 * How long an epoch lasts. It is short, so that a reader who joins late or misses a frame is soon
 * in step again. A reader who can answer sends receipts instead. One that says "in step" begins
 * another term, and one that says "out of step" cuts the term short. The epoch ends with its term.
 */
#ifndef FORMAT_WIRE_TERM_H
#define FORMAT_WIRE_TERM_H

#include <stdbool.h>
#include <stdint.h>

/* By its receipts in this epoch. */
enum reader_state {
    READER_SILENT,
    READER_IN_STEP,
    READER_OUT_OF_STEP,
};

/* A term is 1.4 s, or as many bytes as the line carries in that time. Times are the TSC's. */
struct term {
    uint64_t ticks; /* its length; 0 if the clock's rate is not known */
    uint64_t start;
    uint32_t bytes, byte_limit;
    enum reader_state reader;
};

void term_set_rates(struct term *term, uint32_t baud, uint64_t tsc_hz);
void term_begin_epoch(struct term *term, uint64_t now);
void term_hear(struct term *term, bool in_step, uint64_t now);
bool term_needs_receipt(const struct term *term, uint64_t now);
bool term_is_over(const struct term *term, uint64_t now);

#endif
