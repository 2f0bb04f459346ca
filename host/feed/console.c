#include "host/feed/console.h"

#include <stdio.h>

#include "host/util/escape.h"
#include "host/util/memory.h"

enum {
    ESCAPE = 0x1B,
    FIRST_BOX = 0xB0,
    LAST_BOX = 0xDF,
    BOX_BYTES = 3, /* of each in UTF-8 */
};

void console_print(console_sink *sink, void *context, const char *text)
{
    if (sink)
        sink(context, text, strlen(text));
    else
        fprintf(stderr, "%s\n", text);
}

/* The last character may be unfinished, as a long line is cut at any byte. */
static bool is_utf8(const uint8_t *text, bool is_cut)
{
    unsigned due = 0;

    for (; *text; text++) {
        bool continues = (*text & 0xC0) == 0x80;

        if (continues != (due > 0))
            return false;
        due = continues ? due - 1 : (unsigned)((*text >= 0xC0) + (*text >= 0xE0) + (*text >= 0xF0));
    }
    return !due || is_cut;
}

/* Firmware draws its boxes in code page 437, and an OS in UTF-8. The caller frees the result. */
static char *line_in_utf8(const struct console *console)
{
    static const char boxes[] = "░▒▓│┤╡╢╖╕╣║╗╝╜╛┐└┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀";
    const uint8_t *byte = (const uint8_t *)console->line;
    struct output text = {0};

    if (is_utf8(byte, console->length == sizeof(console->line) - 1))
        return xstrdup(console->line);
    for (; *byte; byte++) {
        if (*byte >= FIRST_BOX && *byte <= LAST_BOX)
            output_bytes(&text, boxes + (size_t)(*byte - FIRST_BOX) * BOX_BYTES, BOX_BYTES);
        else
            output_char(&text, (char)*byte);
    }
    return output_take(&text);
}

void console_flush(struct console *console)
{
    console->line[console->length] = '\0';
    if (strspn(console->line, " \t") < console->length) {
        char *line = line_in_utf8(console), *text = escape_copy(line, ESCAPE_MESSAGE);

        console_print(console->sink, console->context, text);
        free(text);
        free(line);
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
