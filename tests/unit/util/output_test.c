#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "host/util/memory.h"
#include "host/util/output.h"

static char folder[] = "/tmp/pmckit-output-XXXXXX";

static void write_file(const char *path, const char *text)
{
    struct output out;

    output_open(&out, path);
    output_text(&out, text);
    output_close(&out);
}

static void assert_file_holds(const char *path, const char *expected)
{
    char text[256] = "";
    FILE *file = fopen(path, "r");

    assert_non_null(file);
    text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
    fclose(file);
    assert_string_equal(text, expected);
}

static void assert_fails(void (*action)(const char *), const char *path, int expected_status,
                         const char *expected_message)
{
    int status;

    fflush(NULL);
    if (fork() == 0) {
        if (freopen("stderr", "w", stderr))
            action(path);
        _exit(0);
    }
    wait(&status);
    assert_int_equal(WEXITSTATUS(status), expected_status);
    assert_file_holds("stderr", expected_message);
    unlink("stderr");
}

static void write_report(const char *path)
{
    write_file(path, "report");
}

static void fail_before_flushing(const char *path)
{
    static struct output out;

    output_open(&out, path);
    output_text(&out, "half");
    diag_fail(EX_DATAERR, "%s: bad", "\033log");
}

static void protect_input_then_write(const char *path)
{
    output_protect_path("input");
    write_report(path);
}

static void protect_after_opening(const char *path)
{
    static struct output out;

    output_open(&out, path);
    output_protect_path(path);
    output_close(&out);
}

static void memory_output_formats_numbers(void **state)
{
    struct output out = {0};

    (void)state;
    output_decimal(&out, 0);
    output_repeat(&out, '-', 2);
    output_decimal(&out, UINT64_MAX);
    output_printf(&out, "%20s", "x");
    output_hex(&out, 0xabc0);
    char *text = output_take(&out);
    assert_string_equal(text, "0--18446744073709551615                   xabc0");
    free(text);
}

static void file_gets_every_byte_and_loses_its_old_ones(void **state)
{
    struct output out;
    struct stat status;

    (void)state;
    output_open(&out, "file");
    for (int i = 0; i < 100000; i++)
        output_printf(&out, "%07d", i);
    output_repeat(&out, 'x', 1000000);
    output_close(&out);
    assert_int_equal(stat("file", &status), 0);
    assert_int_equal(status.st_size, 1700000);

    FILE *old = fopen("earlier", "w");

    fputs("stale", old);
    fclose(old);
    write_file("earlier", "");
    assert_file_holds("earlier", "");
    write_file("earlier", "one ");
    write_file("./earlier", "two");
    assert_file_holds("earlier", "one two");
    unlink("earlier");
    unlink("file");
}

static void failures_name_the_file(void **state)
{
    (void)state;
    assert_fails(write_report, "/dev/full", EX_IOERR,
                 "pmckit: /dev/full: cannot write: No space left on device\n");
    assert_fails(write_report, "no/file", EX_CANTCREAT,
                 "pmckit: no/file: cannot write: No such file or directory\n");
}

static void early_failure_keeps_an_old_file_and_leaves_no_new_one(void **state)
{
    (void)state;
    write_file("old", "precious");
    assert_fails(fail_before_flushing, "old", EX_DATAERR, "pmckit: \\x1blog: bad\n");
    assert_file_holds("old", "precious");
    unlink("old");
    assert_fails(fail_before_flushing, "new", EX_DATAERR, "pmckit: \\x1blog: bad\n");
    assert_int_equal(access("new", F_OK), -1);
}

static void input_is_never_overwritten(void **state)
{
    const char *refusal = "pmckit: alias: is also an input, so it was not overwritten\n";

    (void)state;
    write_file("input", "precious");
    assert_int_equal(link("input", "alias"), 0);
    assert_fails(protect_input_then_write, "alias", EX_CANTCREAT, refusal);
    assert_fails(protect_after_opening, "alias", EX_CANTCREAT, refusal);
    assert_file_holds("input", "precious");
    unlink("input");
    unlink("alias");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_output_formats_numbers),
        cmocka_unit_test(file_gets_every_byte_and_loses_its_old_ones),
        cmocka_unit_test(failures_name_the_file),
        cmocka_unit_test(early_failure_keeps_an_old_file_and_leaves_no_new_one),
        cmocka_unit_test(input_is_never_overwritten),
    };

    if (!mkdtemp(folder) || chdir(folder) != 0)
        return EXIT_FAILURE;

    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rmdir(folder);
    return failures;
}
