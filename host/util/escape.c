#include "host/util/escape.h"

#include <libiberty/safe-ctype.h>

#include "host/util/memory.h"

/* The length of the well-formed UTF-8 sequence of two or more bytes at `text`, or 0. */
static size_t decode_utf8(const uint8_t *text, uint32_t *code)
{
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};

    if (text[0] < 0xc0 || text[0] > 0xf4)
        return 0;

    size_t length = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
    *code = text[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (text[i] & 0x3fU);
    }
    bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < smallest[length] || *code > 0x10ffff || is_surrogate ? 0 : length;
}

static bool is_harmful(uint32_t code)
{
    return code < 0xa0 ||                        /* C1 controls */
           (code >= 0x2028 && code <= 0x202e) || /* line breaks and direction overrides */
           (code >= 0x2066 && code <= 0x2069) || /* direction isolates */
           code == 0xfffe || code == 0xffff;     /* not allowed in XML */
}

/* The length of the character at `text` if it can be shown, or 0. */
static size_t printable_length(const uint8_t *text, enum escape_style style)
{
    uint32_t code;

    if (ISPRINT(*text) || (style == ESCAPE_MESSAGE && (*text == '\n' || *text == '\t')))
        return 1;

    size_t length = decode_utf8(text, &code);
    return length && !is_harmful(code) ? length : 0;
}

static const char *const replacements[ESCAPE_FILE_NAME][UINT8_MAX + 1] = {
    [ESCAPE_FOLDED] = {[';'] = ":"},
    [ESCAPE_JSON] = {['"'] = "\\\"", ['\\'] = "\\\\", ['<'] = "\\u003c"},
    [ESCAPE_HTML] =
        {['"'] = "&quot;", ['\''] = "&#39;", ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;"},
};

static void output_file_name(struct output *out, const char *text)
{
    size_t length = strnlen(text, ESCAPE_FILE_NAME_MAX);

    if (!length)
        output_char(out, '_');
    for (size_t i = 0; i < length; i++) {
        if (ISALNUM(text[i]) || strchr(i ? "+.-" : "+", text[i]))
            output_char(out, text[i]);
        else
            output_char(out, '_');
    }
}

void output_escaped(struct output *out, const char *text, enum escape_style style)
{
    if (style == ESCAPE_FILE_NAME) {
        output_file_name(out, text);
        return;
    }

    const uint8_t *unwritten = (const uint8_t *)text;
    const uint8_t *next = unwritten;
    while (*next) {
        const char *replacement = replacements[style][*next];
        size_t length = replacement ? 0 : printable_length(next, style);

        if (length) {
            next += length;
            continue;
        }
        output_bytes(out, unwritten, (size_t)(next - unwritten));
        if (replacement)
            output_text(out, replacement);
        else
            output_printf(out, style == ESCAPE_JSON ? "\\\\x%02x" : "\\x%02x", *next);
        unwritten = ++next;
    }
    output_bytes(out, unwritten, (size_t)(next - unwritten));
}

char *escape_copy(const char *text, enum escape_style style)
{
    struct output out = {0};

    output_escaped(&out, text, style);
    return output_take(&out);
}
