#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "host/util/array.h"
#include "host/util/intern.h"
#include "host/util/map.h"

enum {
    MANY = 20000
};

static int by_value(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void array_keeps_items_as_it_grows(void **state)
{
    ARRAY(uint64_t) numbers = {0};
    uint64_t expected = 1;

    (void)state;
    array_sort(&numbers, by_value);
    array_push(&numbers, MANY);
    while (numbers.count < MANY)
        array_push(&numbers, array_last(&numbers) - 1);
    array_sort(&numbers, by_value);
    array_each (number, &numbers)
        assert_int_equal(*number, expected++);
    assert_int_equal(expected, MANY + 1);
    array_free(&numbers);
}

static void array_zeroes_what_it_adds(void **state)
{
    ARRAY(char) text = {0};

    (void)state;
    array_append(&text, "abcdef", 6);
    text.count = 2;
    *array_slot(&text, 4) = 'x';
    *array_slot(&text, 0) = 'A';
    assert_int_equal(text.count, 5);
    assert_memory_equal(text.items, "Ab\0\0x", 5);
    array_free(&text);
}

static void map_holds_any_key_in_order_of_arrival(void **state)
{
    struct map map = {0};
    uint64_t position = 0;

    (void)state;
    assert_int_equal(map_get(&map, 0), 0);
    for (uint64_t i = 0; i < 2 * MANY; i++)
        *map_slot(&map, i % MANY << 40) += i % MANY + 1;
    map_each (entry, &map) {
        assert_int_equal(entry->key, position++ << 40);
        assert_int_equal(map_get(&map, entry->key), 2 * position);
    }
    assert_int_equal(position, MANY);
    assert_int_equal(map_get(&map, UINT64_MAX), 0);

    map_free(&map);
    assert_int_equal(*map_slot(&map, 0), 0);
    assert_int_equal(map.count, 1);
    map_free(&map);
}

static void intern_numbers_strings_and_never_moves_them(void **state)
{
    struct intern table = {0};
    char name[32];

    (void)state;
    assert_int_equal(intern_find(&table, "", 0), INTERN_ABSENT);
    const char *first = intern_copy(&table, "name 0");
    for (uint32_t i = 0; i < 2 * MANY; i++) {
        snprintf(name, sizeof(name), "name %u", i % MANY);
        assert_int_equal(intern_string(&table, name), i % MANY);
    }
    assert_ptr_equal(intern_text(&table, 0), first);
    assert_string_equal(intern_text(&table, 1234), "name 1234");
    assert_int_equal(intern_find(&table, "name 77", 7), 77);
    assert_int_equal(intern_find(&table, "name", 4), INTERN_ABSENT);
    intern_free(&table);
}

static void intern_tells_runs_of_zeros_apart_and_aligns_them(void **state)
{
    static const char zeros[64];
    struct intern table = {0};

    (void)state;
    for (size_t size = 0; size < sizeof(zeros); size++) {
        assert_int_equal(intern_bytes(&table, zeros, size), size);
        assert_int_equal((uintptr_t)table.items[size].bytes % 8, 0);
    }
    assert_int_equal(intern_bytes(&table, NULL, 0), 0);
    intern_free(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(array_keeps_items_as_it_grows),
        cmocka_unit_test(array_zeroes_what_it_adds),
        cmocka_unit_test(map_holds_any_key_in_order_of_arrival),
        cmocka_unit_test(intern_numbers_strings_and_never_moves_them),
        cmocka_unit_test(intern_tells_runs_of_zeros_apart_and_aligns_them),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
