#include <jansson.h>
#include <math.h>

#include "host/util/json.h"
#include "tests/support/unit.h"

static char *write_every_kind(bool compact)
{
    struct output out = {0};
    struct json json = {.out = &out, .compact = compact};

    json_open(&json, NULL, '{');
    json_open(&json, "empty", '[');
    json_gap(&json, "\n");
    json_close(&json, ']');
    json_open(&json, "numbers", '[');
    json_signed(&json, NULL, INT64_MIN);
    json_unsigned(&json, NULL, 7);
    json_gap(&json, "\n ");
    json_decimals(&json, NULL, 2.5, 2);
    json_decimals(&json, NULL, NAN, 2);
    json_millionths(&json, NULL, 1500000);
    json_close(&json, ']');
    json_flag(&json, "flag", true);
    json_text(&json, "text", "a\"b");
    json_close(&json, '}');
    return output_take(&out);
}

TEST(jansson_reads_back_every_kind_of_value)
{
    json_t *expected = json_pack("{s[]s[Iifnf]sbss}", "empty", "numbers", (json_int_t)INT64_MIN, 7,
                                 2.5, 1.5, "flag", 1, "text", "a\"b");

    for (int compact = 0; compact < 2; compact++) {
        char *text = write_every_kind(compact);
        json_t *parsed = json_loads(text, 0, NULL);

        assert_true(json_equal(parsed, expected));
        json_decref(parsed);
        free(text);
    }
    json_decref(expected);
}

RUN_TESTS(cmocka_unit_test(jansson_reads_back_every_kind_of_value))
