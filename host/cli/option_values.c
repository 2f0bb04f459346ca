#include "host/cli/option_values.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "host/util/memory.h"

struct unit {
    const char *suffix;
    double factor;
};

/* Returns 0 if `suffix` is none of them. */
static double factor_of(const char *suffix, const struct unit *units)
{
    for (; units->suffix; units++)
        if (strcasecmp(suffix, units->suffix) == 0)
            return units->factor;
    return 0;
}

static bool read_real(const char *text, const struct unit *units, double *value)
{
    char *suffix;

    if (!isdigit((unsigned char)text[0]) && text[0] != '.')
        return false;
    double number = strtod(text, &suffix);
    double factor = factor_of(suffix, units);
    *value = number * factor;
    return suffix != text && factor > 0 && isfinite(*value);
}

static bool read_whole(const char *text, uint64_t *value)
{
    static const struct unit units[] = {{"", 1}, {"k", 1e3}, {"M", 1e6}, {"G", 1e9}, {0}};
    char *suffix;

    if (!isdigit((unsigned char)text[0]))
        return false;
    errno = 0;
    uint64_t number = strtoull(text, &suffix, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    uint64_t factor = (uint64_t)factor_of(suffix, units);
    return errno == 0 && factor > 0 && !__builtin_mul_overflow(number, factor, value);
}

void word_list_add(struct word_list *list, const char *word)
{
    list->words = XRESIZEVEC(const char *, list->words, list->count + 2);
    list->words[list->count++] = word;
    list->words[list->count] = NULL;
}

const char *parse_flag(const char *text, void *field)
{
    (void)text;
    *(bool *)field = true;
    return NULL;
}

const char *parse_text(const char *text, void *field)
{
    *(const char **)field = text;
    return text[0] ? NULL : "a value";
}

const char *parse_word(const char *text, void *field)
{
    word_list_add(field, text);
    return text[0] ? NULL : "a value";
}

const char *parse_number(const char *text, void *field)
{
    return read_whole(text, field) ? NULL : "a whole number";
}

const char *parse_count(const char *text, void *field)
{
    uint64_t *count = field;

    return read_whole(text, count) && *count > 0 ? NULL : "a whole number above 0";
}

const char *parse_real(const char *text, void *field)
{
    static const struct unit units[] = {{"", 1}, {"%", 1}, {0}};

    return read_real(text, units, field) ? NULL : "a number, 0 or more";
}

const char *parse_seconds(const char *text, void *field)
{
    static const struct unit units[] = {{"", 1},   {"ms", 1e-3}, {"s", 1},
                                        {"m", 60}, {"h", 3600},  {0}};
    double *seconds = field;

    return read_real(text, units, seconds) && *seconds > 0 ? NULL : "a number of seconds above 0";
}
