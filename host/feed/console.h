/* A target's console output, as plain lines: its escape sequences must not reach our terminal. */
#ifndef HOST_FEED_CONSOLE_H
#define HOST_FEED_CONSOLE_H

#include <stddef.h>
#include <stdint.h>

/* Receives one line, with no newline, that is safe to print. */
typedef void console_sink(void *context, const char *text, size_t size);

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

/* Hands a safe line to the sink, or prints it on stderr if that is NULL. */
void console_print(console_sink *sink, void *context, const char *text);

#endif
