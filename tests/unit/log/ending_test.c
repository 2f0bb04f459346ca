#include "host/log/ending.h"
#include "tests/support/unit.h"

TEST(each_end_has_its_words_and_its_verdict)
{
    static const struct {
        struct extension_exit exit;
        bool bad;
        const char *text;
    } cases[] = {
        {{0, 0, 0}, false, "does not say how it ended"},
        {{EXIT_STOPPED, 0, 0}, false, "was stopped on request"},
        {{EXIT_RETURNED, 0, 0}, false, "returned"},
        {{EXIT_RETURNED, 4, 0}, true, "failed with status 0x4"},
        {{EXIT_RETURNED, 0x8000000000000007, 0},
         true,
         "failed with status 0x8000000000000007 (EFI_DEVICE_ERROR)"},
        {{EXIT_RETURNED, 0x800000000000001d, 0}, true, "failed with status 0x800000000000001d"},
        {{EXIT_RETURNED, 0x8000000000000023, 0},
         true,
         "failed with status 0x8000000000000023 (EFI_HTTP_ERROR)"},
        {{EXIT_BOOT_SERVICES, 0, 0}, false, "reached ExitBootServices"},
        {{EXIT_POWERED_OFF, 0, 0}, false, "powered the machine off"},
        {{EXIT_POWERED_OFF, 0x8000000000000015, 0},
         true,
         "powered the machine off with status 0x8000000000000015 (EFI_ABORTED)"},
        {{EXIT_DURATION, 0, 0}, false, "ran for the time asked for"},
        {{EXIT_AGENT_ERROR, 2, 0}, true, "ended with an error in the agent"},
        {{EXIT_RESET, 0, 0}, true, "reset the machine"},
        {{EXIT_CRASHED, 13, 0x1234}, true, "crashed with #GP (vector 13) at 0x1234 in main"},
        {{EXIT_CRASHED, 0, 0}, true, "crashed with #DE (vector 0)"},
        {{EXIT_CRASHED, 19, 0}, true, "crashed with #XM (vector 19)"},
        {{EXIT_CRASHED, 15, 0}, true, "crashed with vector 15"},
        {{EXIT_CRASHED, CRASH_TRIPLE_FAULT, 0}, true, "crashed with a triple fault"},
        {{EXIT_CRASHED, CRASH_UNKNOWN, 0}, true, "crashed"},
        {{EXIT_TIMED_OUT, 0, 0}, true, "timed out"},
        {{EXIT_INTERRUPTED, 0, 0}, true, "was interrupted"},
        {{EXIT_TEXT_SEEN, 0, 0}, false, "printed the text that was waited for"},
        {{EXIT_NOTHING_TO_BOOT, 0, 0}, true, "had nothing to boot"},
        {{EXIT_TEXT_MISSED, 0, 0}, true, "ended before the text that was waited for"},
        {{1000, 0, 0}, true, "ended in a way that only a newer pmckit knows"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_string_equal(ending_describe(&cases[i].exit, 2, "main").text, cases[i].text);
        assert_int_equal(ending_is_bad(&cases[i].exit), cases[i].bad);
    }
}

TEST(version_1_cannot_tell_a_power_off_from_a_reset)
{
    const struct extension_exit exit = {EXIT_POWERED_OFF, 0, 0};

    assert_string_equal(ending_describe(&exit, 1, NULL).text,
                        "reset the machine or powered it off");
    assert_string_equal(ending_keyword(&exit, 1), "reset-or-powered-off");
    assert_string_equal(ending_keyword(&exit, 2), "powered-off");
}

RUN_TESTS(CASE(each_end_has_its_words_and_its_verdict),
          CASE(version_1_cannot_tell_a_power_off_from_a_reset))
