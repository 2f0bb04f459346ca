#include "format/wire/term.h"

enum {
    TERM_TENTHS = 14, /* of a second */
    BITS_PER_BYTE = 10,
    EARLY = 4, /* the first quarter */
};

void term_set_rates(struct term *term, uint32_t baud, uint64_t tsc_hz)
{
    term->byte_limit = baud / BITS_PER_BYTE * TERM_TENTHS / 10;
    term->ticks = tsc_hz >> 40 ? 0 : tsc_hz * TERM_TENTHS / 10;
}

void term_begin_epoch(struct term *term, uint64_t now)
{
    term->start = now;
    term->bytes = 0;
    term->reader = READER_SILENT;
}

void term_hear(struct term *term, bool in_step, uint64_t now)
{
    if (in_step && term->reader != READER_OUT_OF_STEP) {
        term_begin_epoch(term, now);
        term->reader = READER_IN_STEP;
    } else {
        term->reader = READER_OUT_OF_STEP;
    }
}

static bool part_has_passed(const struct term *term, uint64_t now, uint32_t parts)
{
    return term->bytes >= term->byte_limit / parts ||
           (term->ticks && (int64_t)(now - term->start) > (int64_t)(term->ticks / parts));
}

/* Each later frame asks again, so some receipts may be lost or late. */
bool term_needs_receipt(const struct term *term, uint64_t now)
{
    return part_has_passed(term, now, EARLY);
}

/* Never at once, or a noisy line would carry nothing but new tables. */
bool term_is_over(const struct term *term, uint64_t now)
{
    return part_has_passed(term, now, term->reader == READER_OUT_OF_STEP ? EARLY : 1);
}
