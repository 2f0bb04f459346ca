#include "host/commands/common/target_options.h"

#include <strings.h>

#define REQUEST struct target_request

static const char *add_event(const char *text, struct measurement *measurement, bool counting)
{
    _Static_assert(MAX_REQUESTED_EVENTS == 32, "the message states it");
    if (!measurement_add_event(measurement,
                               (struct requested_event){.name = text, .counting = counting}))
        return "at most 32 events in all";
    return text[0] ? NULL : "an event";
}

static const char *parse_sampled(const char *text, void *field)
{
    return add_event(text, field, false);
}

static const char *parse_counted(const char *text, void *field)
{
    return add_event(text, field, true);
}

static const char *parse_link(const char *text, void *field)
{
    bool serial = strcasecmp(text, "serial") == 0;

    *(enum boot_link *)field = serial ? BOOT_LINK_SERIAL : BOOT_LINK_SHM;
    return serial || strcasecmp(text, "shm") == 0 ? NULL : "shm or serial";
}

#define EVENT_OPTION(parser, letter, name, help)                                                   \
    OPTION_WITH(parser, struct measurement, letter, name, "EVENT", REQUEST, measurement, help)

#define EVENTS_FOLDER_OPTION                                                                       \
    OPTION_TEXT(0, "events", "FOLDER", REQUEST, measurement.events_folder,                         \
                "A pmu-events folder, for vendors' event names (default: $PMCKIT_EVENTS)")

#define AGENT_OPTION                                                                               \
    OPTION_LIST(0, "agent", "OPTIONS", REQUEST, measurement.agent_options,                         \
                "Pass further options to the agent (repeatable)")

const struct option_group sampling_group = OPTION_GROUP(
    "What to measure",
    EVENT_OPTION(parse_sampled, 'e', "event",
                 "Sample this event (repeatable; default: cycles, or time without a PMU)"),
    OPTION_COUNT('n', "period", "PERIOD", REQUEST, measurement.period,
                 "Sample every so many events; for the timer, nanoseconds"),
    OPTION_COUNT('F', "frequency", "HZ", REQUEST, measurement.frequency,
                 "Sample so many times a second of target time"),
    EVENT_OPTION(parse_counted, 0, "count", "Also count this event (repeatable)"),
    EVENTS_FOLDER_OPTION, AGENT_OPTION);

const struct option_group counting_group = OPTION_GROUP(
    "What to measure", EVENT_OPTION(parse_counted, 'e', "event", "Count this event (repeatable)"),
    EVENTS_FOLDER_OPTION, AGENT_OPTION);

const struct option_group boot_group = OPTION_GROUP(
    "Booting in QEMU",
    OPTION_TEXT(0, "pmu", "PMU", REQUEST, boot.pmu,
                "host: KVM's vPMU. none: the timer, which repeats exactly. A CPU such as skylake "
                "or zen2: an emulated PMU. auto (default): host if it works, else none"),
    OPTION_TEXT(0, "disk", "IMAGE|FOLDER", REQUEST, boot.disk,
                "Boot this disk, or give it to TARGET. It is never modified"),
    OPTION_TEXT(0, "firmware", "FILE", REQUEST, boot.firmware, "Use this OVMF image"),
    OPTION_COUNT(0, "cpus", "N", REQUEST, boot.cpus, "The number of CPUs (default: 1)"),
    OPTION_COUNT(0, "memory", "MIB", REQUEST, boot.memory_mib, "Guest memory (default: 512)"),
    OPTION_TEXT(0, "machine", "NAME", REQUEST, boot.machine,
                "q35 (default), pc, or for ELF kernels microvm"),
    OPTION_WITH(parse_link, enum boot_link, 0, "link", "shm|serial", REQUEST, boot.link,
                "How samples leave the guest (default: shm, a shared buffer)"),
    OPTION_COUNT(0, "buffer", "KIB", REQUEST, boot.buffer_kib,
                 "The size of the shared buffer, a power of two"),
    OPTION_TEXT(0, "until", "TEXT", REQUEST, boot.until,
                "End the run, with success, when the console shows TEXT"),
    OPTION_SECONDS(0, "timeout", "SECONDS", REQUEST, boot.timeout,
                   "End the run, with failure, after so long"),
    OPTION_LIST(0, "qemu", "ARGUMENTS", REQUEST, boot.qemu_arguments,
                "Pass further arguments to QEMU, split as a shell would (repeatable)"),
    OPTION_FLAG('q', "quiet", REQUEST, boot.quiet,
                "Show neither the console nor the progress line"),
    OPTION_FLAG('v', "verbose", REQUEST, boot.verbose, "Show QEMU's command line"));

const struct option_group link_group = OPTION_GROUP(
    "The link",
    OPTION_COUNT(0, "baud", "N", REQUEST, link.baud, "The serial line's rate (default: 115200)"),
    OPTION_TEXT(0, "save-wire", "FILE", REQUEST, link.save_wire, "Keep the raw bytes received"));

const struct option_group duration_group =
    OPTION_GROUP("What to measure", OPTION_SECONDS(0, "duration", "SECONDS", REQUEST, duration,
                                                   "Stop, with success, after so long"));

const struct option_group target_name_group = OPTION_GROUP(
    "The link", OPTION_TEXT(0, "target", "SOURCE", REQUEST, name,
                            "A serial device, shm:FILE, unix:PATH or tcp:HOST:PORT (default: "
                            "$PMCKIT_TARGET)"));
