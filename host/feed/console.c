#include "host/feed/console.h"

#include <stdio.h>

#include "host/util/escape.h"
#include "host/util/memory.h"

enum {
    ESCAPE = 0x1B
};

void console_flush(struct console *console)
{
    console->line[console->length] = '\0';
    if (strspn(console->line, " \t") < console->length) {
        char *text = escape_copy(console->line, ESCAPE_MESSAGE);

        if (console->sink)
            console->sink(console->context, text, strlen(text));
        else
            fprintf(stderr, "%s\n", text);
        free(text);
    }
    console->length = 0;
    console->line[0] = '\0';
}

void console_add(struct console *console, uint8_t byte)
{
    if (console->state == CONSOLE_ESCAPE) {
        console->state = byte == '[' ? CONSOLE_SEQUENCE : CONSOLE_TEXT;
    } else if (console->state == CONSOLE_SEQUENCE) {
        console->state = byte >= '@' || byte < ' ' ? CONSOLE_TEXT : CONSOLE_SEQUENCE;
        if (byte == 'H' || byte == 'J') /* the cursor moves, or the screen is cleared */
            console_flush(console);
    } else if (byte == ESCAPE) {
        console->state = CONSOLE_ESCAPE;
    } else if (byte == '\n') {
        console_flush(console);
    } else if (byte >= ' ' || byte == '\t') {
        console->line[console->length++] = (char)byte;
        console->line[console->length] = '\0';
        if (console->length == sizeof(console->line) - 1)
            console_flush(console);
    }
}
