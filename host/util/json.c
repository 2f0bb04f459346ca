#include "host/util/json.h"

#include <math.h>

#include "host/util/escape.h"

static inline struct output *begin_value(struct json *json, const char *key)
{
    struct output *out = json->out;

    if (json->needs_comma)
        output_char(out, ',');
    if (json->gap)
        output_text(out, json->gap);
    else if (json->needs_comma && !json->compact)
        output_char(out, ' ');
    json->needs_comma = true;
    json->gap = NULL;
    if (key) {
        output_char(out, '"');
        output_text(out, key);
        output_text(out, json->compact ? "\":" : "\": ");
    }
    return out;
}

void json_open(struct json *json, const char *key, char bracket)
{
    output_char(begin_value(json, key), bracket);
    json->needs_comma = false;
}

void json_close(struct json *json, char bracket)
{
    output_char(json->out, bracket);
    json->needs_comma = true;
    json->gap = NULL;
}

void json_gap(struct json *json, const char *gap)
{
    json->gap = gap;
}

void json_text(struct json *json, const char *key, const char *text)
{
    struct output *out = begin_value(json, key);

    if (!text) {
        output_text(out, "null");
        return;
    }
    output_char(out, '"');
    output_escaped(out, text, ESCAPE_JSON);
    output_char(out, '"');
}

void json_flag(struct json *json, const char *key, bool value)
{
    output_text(begin_value(json, key), value ? "true" : "false");
}

void json_unsigned(struct json *json, const char *key, uint64_t value)
{
    output_decimal(begin_value(json, key), value);
}

void json_signed(struct json *json, const char *key, int64_t value)
{
    struct output *out = begin_value(json, key);

    if (value < 0)
        output_char(out, '-');
    output_decimal(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void json_decimals(struct json *json, const char *key, double value, int decimals)
{
    if (isfinite(value))
        output_printf(begin_value(json, key), "%.*f", decimals, value);
    else
        json_text(json, key, NULL);
}

void json_millionths(struct json *json, const char *key, uint64_t value)
{
    json_unsigned(json, key, value);
    output_text(json->out, "e-6");
}
