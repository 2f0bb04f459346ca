/* Reading words and numbers out of option text, without libc. */
#ifndef FORMAT_SCAN_H
#define FORMAT_SCAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A piece of a longer text, with no NUL of its own. Print it with "%.*s" and SPAN_ARGS. */
struct span {
    const char *text;
    size_t length;
};

#define SPAN_ARGS(span) (int)(span).length, (span).text

struct span span_of(const char *text);

/* Compares without regard to letter case. */
bool span_is(struct span span, const char *word);

/* Split off what comes before the first `separator`, or everything; `rest` keeps what follows. */
struct span span_split(struct span *rest, char separator);

/* The next blank-separated word, without its double quotes if it has them. False at the end. */
bool span_next_word(struct span *rest, struct span *word);

/* The whole span as a decimal or 0x number. False if it is not one or does not fit. */
bool span_to_number(struct span span, uint64_t *value);

/* The whole span as bare digits in `base`, which is at most 16. */
bool span_to_digits(struct span span, unsigned base, uint64_t *value);

/* Copy as much as fits, and fill the rest of the `size` bytes with NULs, at least one. */
void span_copy(char *destination, size_t size, struct span span);

#endif
