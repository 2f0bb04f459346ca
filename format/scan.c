#include "format/scan.h"

static int lower_case(char character)
{
    return character >= 'A' && character <= 'Z' ? character - 'A' + 'a' : character;
}

static bool is_blank(char character)
{
    return (unsigned char)character <= ' ';
}

static struct span take(struct span *rest, size_t length)
{
    const struct span taken = {rest->text, length};

    rest->text += length;
    rest->length -= length;
    return taken;
}

struct span span_of(const char *text)
{
    struct span span = {text, 0};

    while (text[span.length])
        span.length++;
    return span;
}

bool span_is(struct span span, const char *word)
{
    for (size_t i = 0; i < span.length; i++) {
        if (!word[i] || lower_case(span.text[i]) != lower_case(word[i]))
            return false;
    }
    return !word[span.length];
}

struct span span_split(struct span *rest, char separator)
{
    size_t length = 0;

    while (length < rest->length && rest->text[length] != separator)
        length++;
    const struct span first = take(rest, length);

    if (rest->length)
        take(rest, 1);
    return first;
}

bool span_next_word(struct span *rest, struct span *word)
{
    while (rest->length && is_blank(*rest->text))
        take(rest, 1);
    if (!rest->length)
        return false;
    if (*rest->text == '"') {
        take(rest, 1);
        *word = span_split(rest, '"');
        return true;
    }
    size_t length = 0;

    while (length < rest->length && !is_blank(rest->text[length]))
        length++;
    *word = take(rest, length);
    return true;
}

bool span_to_digits(struct span span, unsigned base, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < span.length; i++) {
        const int character = lower_case(span.text[i]);
        unsigned digit = base;

        if (character >= '0' && character <= '9')
            digit = (unsigned)(character - '0');
        else if (character >= 'a')
            digit = (unsigned)(character - 'a') + 10;
        if (digit >= base || __builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit, value))
            return false;
    }
    return span.length > 0;
}

bool span_to_number(struct span span, uint64_t *value)
{
    if (span.length > 2 && span.text[0] == '0' && lower_case(span.text[1]) == 'x') {
        take(&span, 2);
        return span_to_digits(span, 16, value);
    }
    return span_to_digits(span, 10, value);
}

void span_copy(char *destination, size_t size, struct span span)
{
    const size_t length = span.length < size ? span.length : size - 1;

    __builtin_memset(destination, 0, size);
    if (length)
        __builtin_memcpy(destination, span.text, length);
}
