/*
 * Writes JSON as it goes, so that a million samples need no tree in memory.
 *
 *     struct json json = {out};
 *
 *     json_open(&json, NULL, '{');
 *     json_text(&json, "name", name);
 *     json_close(&json, '}');
 *
 * Each `key` is NULL outside an object, and needs no escaping.
 */
#ifndef HOST_UTIL_JSON_H
#define HOST_UTIL_JSON_H

#include "host/util/output.h"

struct json {
    struct output *out;
    bool compact; /* no blanks after commas and colons */

    bool needs_comma;
    const char *gap;
};

/* `bracket` is { or [, and then } or ]. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

/* White space for before the next value, such as a newline and an indent. */
void json_gap(struct json *json, const char *gap);

/* Escaped as ESCAPE_JSON says. NULL gives null. */
void json_text(struct json *json, const char *key, const char *text);

void json_flag(struct json *json, const char *key, bool value);
void json_unsigned(struct json *json, const char *key, uint64_t value);
void json_signed(struct json *json, const char *key, int64_t value);

/* What is not finite gives null. */
void json_decimals(struct json *json, const char *key, double value, int decimals);

/* A millionth of `value`, exactly, and much faster than the above. */
void json_millionths(struct json *json, const char *key, uint64_t value);

#endif
