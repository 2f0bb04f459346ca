/* A target's console output, as plain lines: its escape sequences must not reach our terminal. */
#ifndef HOST_FEED_CONSOLE_H
#define HOST_FEED_CONSOLE_H

#include "host/feed/feed.h"

/* Set `sink` and `context`, or leave them NULL for stderr, and zero the rest. */
struct console {
    console_sink *sink;
    void *context;
    enum {
        CONSOLE_TEXT,
        CONSOLE_ESCAPE,
        CONSOLE_SEQUENCE
    } state;
    size_t length;
    char line[1024];
};

void console_add(struct console *console, uint8_t byte);

/* Ends the line, if it has any text. */
void console_flush(struct console *console);

#endif
