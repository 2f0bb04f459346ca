#include "host/log/ending.h"

#include <inttypes.h>
#include <stdio.h>

#include "host/util/memory.h"

#define EFI_ERROR_BIT (UINT64_C(1) << 63)

struct reason {
    const char *keyword, *text;
    enum {
        GOOD,
        BY_STATUS,
        BAD
    } verdict;
};

static const struct reason *reason_of(const struct extension_exit *exit, unsigned version)
{
    static const struct reason reasons[] = {
        [0] = {"unknown", "does not say how it ended", GOOD},
        [EXIT_STOPPED] = {"stopped", "was stopped on request", GOOD},
        [EXIT_RETURNED] = {"returned", "returned", BY_STATUS},
        [EXIT_BOOT_SERVICES] = {"exit-boot-services", "reached ExitBootServices", GOOD},
        [EXIT_POWERED_OFF] = {"powered-off", "powered the machine off", BY_STATUS},
        [EXIT_DURATION] = {"duration", "ran for the time asked for", GOOD},
        [EXIT_AGENT_ERROR] = {"agent-error", "ended with an error in the agent", BAD},
        [EXIT_RESET] = {"reset", "reset the machine", BAD},
        [EXIT_CRASHED] = {"crashed", "crashed", BAD},
        [EXIT_TIMED_OUT] = {"timed-out", "timed out", BAD},
        [EXIT_INTERRUPTED] = {"interrupted", "was interrupted", BAD},
        [EXIT_TEXT_SEEN] = {"text-seen", "printed the text that was waited for", GOOD},
        [EXIT_NOTHING_TO_BOOT] = {"nothing-to-boot", "had nothing to boot", BAD},
        [EXIT_TEXT_MISSED] = {"text-missed", "ended before the text that was waited for", BAD},
    };
    static const struct reason any_reset = {"reset-or-powered-off",
                                            "reset the machine or powered it off", BY_STATUS};
    static const struct reason newer = {"unknown", "ended in a way that only a newer pmckit knows",
                                        BAD};

    if (exit->reason == EXIT_POWERED_OFF && version < 2)
        return &any_reset;
    return exit->reason < ARRAY_SIZE(reasons) ? &reasons[exit->reason] : &newer;
}

/* Warnings get no name, as they look the same as a kernel's exit codes. */
static const char *efi_error_name(uint64_t status)
{
    static const char *const names[] = {
        [1] = "LOAD_ERROR",     "INVALID_PARAMETER",   "UNSUPPORTED",
        "BAD_BUFFER_SIZE",      "BUFFER_TOO_SMALL",    "NOT_READY",
        "DEVICE_ERROR",         "WRITE_PROTECTED",     "OUT_OF_RESOURCES",
        "VOLUME_CORRUPTED",     "VOLUME_FULL",         "NO_MEDIA",
        "MEDIA_CHANGED",        "NOT_FOUND",           "ACCESS_DENIED",
        "NO_RESPONSE",          "NO_MAPPING",          "TIMEOUT",
        "NOT_STARTED",          "ALREADY_STARTED",     "ABORTED",
        "ICMP_ERROR",           "TFTP_ERROR",          "PROTOCOL_ERROR",
        "INCOMPATIBLE_VERSION", "SECURITY_VIOLATION",  "CRC_ERROR",
        "END_OF_MEDIA",         [31] = "END_OF_FILE",  "INVALID_LANGUAGE",
        "COMPROMISED_DATA",     "IP_ADDRESS_CONFLICT", "HTTP_ERROR",
    };
    uint64_t code = status ^ EFI_ERROR_BIT;

    return code < ARRAY_SIZE(names) ? names[code] : NULL;
}

static const char *exception_name(uint64_t vector)
{
    static const char *const names[] = {
        "#DE", "#DB",        "NMI", "#BP", "#OF",        "#BR", "#UD",        "#NM",
        "#DF", [10] = "#TS", "#NP", "#SS", "#GP",        "#PF", [16] = "#MF", "#AC",
        "#MC", "#XM",        "#VE", "#CP", [28] = "#HV", "#VC", "#SX",
    };

    return vector < ARRAY_SIZE(names) ? names[vector] : NULL;
}

#define APPEND(ending, ...)                                                                        \
    snprintf((ending)->text + strlen((ending)->text),                                              \
             sizeof((ending)->text) - strlen((ending)->text), __VA_ARGS__)

static void add_crash(struct ending_text *ending, const struct extension_exit *exit,
                      const char *place)
{
    if (exit->status == CRASH_TRIPLE_FAULT)
        APPEND(ending, " with a triple fault");
    else if (exception_name(exit->status))
        APPEND(ending, " with %s (vector %" PRIu64 ")", exception_name(exit->status), exit->status);
    else if (exit->status < CRASH_TRIPLE_FAULT)
        APPEND(ending, " with vector %" PRIu64, exit->status);
    if (exit->address)
        APPEND(ending, " at 0x%" PRIx64, exit->address);
    if (exit->address && place)
        APPEND(ending, " in %s", place);
}

struct ending_text ending_describe(const struct extension_exit *exit, unsigned version,
                                   const char *place)
{
    const struct reason *reason = reason_of(exit, version);
    struct ending_text ending = {""};

    if (exit->reason == EXIT_RETURNED && exit->status)
        APPEND(&ending, "failed");
    else
        APPEND(&ending, "%s", reason->text);
    if (exit->reason == EXIT_CRASHED) {
        add_crash(&ending, exit, place);
    } else if (exit->status && (reason->verdict == BY_STATUS || exit->reason == EXIT_RESET)) {
        APPEND(&ending, " with status 0x%" PRIx64, exit->status);
        if (efi_error_name(exit->status))
            APPEND(&ending, " (EFI_%s)", efi_error_name(exit->status));
    }
    return ending;
}

const char *ending_keyword(const struct extension_exit *exit, unsigned version)
{
    return reason_of(exit, version)->keyword;
}

bool ending_is_bad(const struct extension_exit *exit)
{
    const struct reason *reason = reason_of(exit, EXTENSION_VERSION);

    return reason->verdict == BAD || (reason->verdict == BY_STATUS && exit->status);
}
