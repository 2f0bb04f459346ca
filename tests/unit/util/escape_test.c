#include <locale.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <wctype.h>

#include <cmocka.h>
#include <jansson.h>

#include "host/util/escape.h"
#include "host/util/json.h"
#include "host/util/memory.h"

static const struct example {
    enum escape_style style;
    const char *name;
    const char *expected;
} examples[] = {
    {ESCAPE_TEXT, "std::map<a, b>::at \\EFI\\é→😀", "std::map<a, b>::at \\EFI\\é→😀"},
    {ESCAPE_TEXT, "\033[2J\r\n\t\177", "\\x1b[2J\\x0d\\x0a\\x09\\x7f"},
    {ESCAPE_TEXT, "\xc2\x9b", "\\xc2\\x9b"},          /* CSI */
    {ESCAPE_TEXT, "\xe2\x80\xac", "\\xe2\\x80\\xac"}, /* changes the direction */
    {ESCAPE_TEXT, "\xc0\xaf", "\\xc0\\xaf"},          /* an overlong '/' */
    {ESCAPE_TEXT, "\xed\xa0\x80", "\\xed\\xa0\\x80"}, /* a surrogate */
    {ESCAPE_TEXT, "cut\xf0\x9f", "cut\\xf0\\x9f"},
    {ESCAPE_MESSAGE, "a\n\tb\r", "a\n\tb\\x0d"},
    {ESCAPE_FOLDED, "a;b\nc 5", "a:b\\x0ac 5"},
    {ESCAPE_JSON, "</script>\"\\\n", "\\u003c/script>\\\"\\\\\\\\x0a"},
    {ESCAPE_HTML, "<a b='&\">\1", "&lt;a b=&#39;&amp;&quot;&gt;\\x01"},
    {ESCAPE_FILE_NAME, "../a b/c-1.efi", "_._a_b_c-1.efi"},
    {ESCAPE_FILE_NAME, "-rf", "_rf"},
    {ESCAPE_FILE_NAME, "", "_"},
};

static void known_names_give_known_text(void **state)
{
    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
        char *text = escape_copy(examples[i].name, examples[i].style);

        assert_string_equal(text, examples[i].expected);
        free(text);
    }
}

/* glibc judges the UTF-8 and jansson the JSON. */
static void random_bytes_become_printable_and_read_back_from_json(void **state)
{
    unsigned seed = 1;

    (void)state;
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    for (int round = 0; round < 20000; round++) {
        char name[9] = "";
        wchar_t wide[4 * sizeof(name)];
        struct output out = {0};

        for (size_t i = 0; i + 1 < sizeof(name); i++)
            name[i] = (char)rand_r(&seed);
        char *text = escape_copy(name, ESCAPE_TEXT);
        size_t length = mbstowcs(wide, text, ARRAY_SIZE(wide));
        assert_in_range(length, 0, ARRAY_SIZE(wide) - 1);
        for (size_t i = 0; i < length; i++)
            assert_false(iswcntrl((wint_t)wide[i]));

        json_text(&(struct json){.out = &out}, NULL, name);
        json_t *parsed = json_loadb(out.buffer, out.used, JSON_DECODE_ANY, NULL);
        assert_non_null(parsed);
        assert_string_equal(json_string_value(parsed), text);
        json_decref(parsed);
        output_close(&out);
        free(text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_names_give_known_text),
        cmocka_unit_test(random_bytes_become_printable_and_read_back_from_json),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
