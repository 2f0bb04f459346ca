#include "format/message.h"

#include <stdarg.h>

static void add_character(struct message *message, char character)
{
    if (message->length + 1 < sizeof message->text)
        message->text[message->length++] = character;
}

static void add_number(struct message *message, uint64_t value, unsigned base, unsigned width)
{
    char digits[20];
    unsigned count = 0;

    do {
        digits[count++] = "0123456789abcdef"[value % base];
        value /= base;
    } while (value || count < width);
    while (count)
        add_character(message, digits[--count]);
}

bool message_add(struct message *message, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    for (; *format; format++) {
        if (*format != '%') {
            add_character(message, *format);
            continue;
        }
        unsigned width = 0;
        int precision = sizeof message->text;

        for (format++; *format >= '0' && *format <= '9'; format++)
            width = (unsigned)(*format - '0');
        if (*format == '.') {
            precision = va_arg(arguments, int);
            format += 2;
        }
        const bool is_long = *format == 'l';

        format += is_long;
        if (*format == 's') {
            for (const char *text = va_arg(arguments, const char *); precision-- > 0 && *text;)
                add_character(message, *text++);
        } else if (*format == 'c') {
            add_character(message, (char)va_arg(arguments, int));
        } else if (*format == 'u' || *format == 'x') {
            const uint64_t value =
                is_long ? va_arg(arguments, uint64_t) : (uint64_t)va_arg(arguments, unsigned);

            add_number(message, value, *format == 'u' ? 10 : 16, width);
        } else {
            add_character(message, '%');
        }
    }
    va_end(arguments);
    message->text[message->length] = '\0';
    return false;
}
