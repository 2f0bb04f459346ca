/* A line of text for the user, built without libc. Text that does not fit is cut. */
#ifndef FORMAT_MESSAGE_H
#define FORMAT_MESSAGE_H

#include <stdbool.h>
#include <stdint.h>

/* Start one as `struct message why = {0}`. */
struct message {
    uint32_t length;
    char text[252]; /* always ends in NUL */
};

/*
 * Append to the message. The format knows %s, %.*s, %c, %u, %x, %lu and %lx, with an optional
 * zero-padded width such as %02x. Returns false, so that a failing function can return it.
 */
bool message_add(struct message *message, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
