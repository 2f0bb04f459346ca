#include <glob.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "host/util/memory.h"
#include "host/util/output.h"

static char folder[] = "/tmp/pmckit-output-XXXXXX";

static struct file_ledger ledger;
static struct error error;

static int end_command(void **state)
{
    (void)state;
    ledger_free(&ledger);
    error = (struct error){0};
    return 0;
}

static bool write_report(const char *path, const char *text)
{
    struct output out;

    if (!output_open(&out, path, &ledger, &error))
        return false;
    output_text(&out, text);
    return output_close(&out);
}

/* As an earlier command left it. */
static void make_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");

    if (!file)
        abort();
    fputs(text, file);
    fclose(file);
}

static void record(const char *path, const char *text)
{
    struct output out;

    assert_true(output_open_recording(&out, path, NULL, &error));
    output_text(&out, text);
    assert_true(output_close(&out));
}

static void assert_file_holds(const char *path, const char *expected)
{
    char text[256] = "";
    FILE *file = fopen(path, "r");

    if (!file)
        abort();
    text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
    fclose(file);
    assert_string_equal(text, expected);
}

static void assert_error(int status, const char *text)
{
    assert_int_equal(error.status, status);
    assert_string_equal(error.text, text);
    error = (struct error){0};
}

/* Also empties the folder for the next test. */
static void assert_folder_holds(const char *expected)
{
    struct output names = {0};
    glob_t found = {0};

    glob("*", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        output_printf(&names, "%s%s", i ? " " : "", found.gl_pathv[i]);
        unlink(found.gl_pathv[i]);
    }
    globfree(&found);

    char *text = output_take(&names);

    assert_string_equal(text, expected);
    free(text);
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
    assert_true(output_open(&out, "file", &ledger, &error));
    for (int i = 0; i < 100000; i++)
        output_printf(&out, "%07d", i);
    output_repeat(&out, 'x', 1000000);
    assert_true(output_close(&out));
    assert_int_equal(stat("file", &status), 0);
    assert_int_equal(status.st_size, 1700000);

    make_file("earlier", "stale");
    assert_true(write_report("earlier", ""));
    assert_file_holds("earlier", "");
    assert_true(write_report("earlier", "one "));
    assert_true(write_report("./earlier", "two"));
    assert_file_holds("earlier", "one two");
    assert_folder_holds("earlier file");
}

static void failures_name_the_file(void **state)
{
    (void)state;
    assert_false(write_report("/dev/full", "report"));
    assert_error(EX_IOERR, "/dev/full: cannot write: No space left on device");
    assert_false(write_report("no/file", "report"));
    assert_error(EX_CANTCREAT, "no/file: cannot write: No such file or directory");
}

static void discarded_output_keeps_an_old_file_and_leaves_no_new_one(void **state)
{
    struct output out;

    (void)state;
    make_file("old", "precious");
    for (int i = 0; i < 2; i++) {
        assert_true(output_open(&out, i ? "old" : "new", &ledger, &error));
        for (int line = 0; line < 100000; line++) /* more than the buffer holds */
            output_text(&out, "half\n");
        assert_true(output_discard(&out));
    }
    assert_file_holds("old", "precious");
    assert_folder_holds("old");
}

static void input_is_never_overwritten(void **state)
{
    const char *refusal = "alias: is also an input, so it was not overwritten";
    struct output out;

    (void)state;
    make_file("input", "precious");
    assert_int_equal(link("input", "alias"), 0);
    assert_true(output_open(&out, "alias", &ledger, &error));
    ledger_add_input(&ledger, "input");
    assert_false(output_close(&out));
    assert_error(EX_CANTCREAT, refusal);
    assert_false(write_report("alias", "report"));
    assert_error(EX_CANTCREAT, refusal);
    assert_file_holds("alias", "precious");
    assert_folder_holds("alias input");
}

static void recording_keeps_the_earlier_one_even_behind_a_link(void **state)
{
    (void)state;
    record("log", "first");
    assert_int_equal(symlink("log", "latest"), 0);
    record("latest", "second");
    assert_file_holds("log.old", "first");
    record("log", "third");
    assert_file_holds("log.old", "second");
    assert_file_holds("latest", "third");
    assert_folder_holds("latest log log.old");
}

static void failed_recording_gives_the_earlier_ones_their_names_back(void **state)
{
    struct rlimit usual;
    struct output out;

    (void)state;
    record("log", "first");
    record("log", "second");
    assert_true(output_open_recording(&out, "log", NULL, &error));
    output_text(&out, "third");
    output_flush(&out);
    assert_file_holds("log", "third");

    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){strlen("third"), usual.rlim_max});
    output_text(&out, " and more");

    bool closed = output_close(&out);

    setrlimit(RLIMIT_FSIZE, &usual);
    assert_false(closed);
    assert_error(EX_IOERR,
                 "log: cannot write: File too large; what was recorded is in log.partial");
    assert_file_holds("log", "second");
    assert_file_holds("log.old", "first");
    assert_file_holds("log.partial", "third");
    assert_folder_holds("log log.old log.partial");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_output_formats_numbers),
        cmocka_unit_test_teardown(file_gets_every_byte_and_loses_its_old_ones, end_command),
        cmocka_unit_test_teardown(failures_name_the_file, end_command),
        cmocka_unit_test_teardown(discarded_output_keeps_an_old_file_and_leaves_no_new_one,
                                  end_command),
        cmocka_unit_test_teardown(input_is_never_overwritten, end_command),
        cmocka_unit_test_teardown(recording_keeps_the_earlier_one_even_behind_a_link, end_command),
        cmocka_unit_test_teardown(failed_recording_gives_the_earlier_ones_their_names_back,
                                  end_command),
    };

    if (!mkdtemp(folder) || chdir(folder) != 0)
        return EXIT_FAILURE;

    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rmdir(folder);
    return failures;
}
