/* run and record: the same collection, from a guest that we boot or from a feed. */
#include <inttypes.h>
#include <sys/stat.h>

#include "host/cli/command.h"
#include "host/commands/common/profile_options.h"
#include "host/commands/common/quality_options.h"
#include "host/commands/common/target_options.h"
#include "host/report/facts.h"
#include "host/report/plugin.h"
#include "host/target/collect.h"
#include "host/top/top.h"
#include "host/util/memory.h"
#include "host/util/output.h"

struct settings {
    const char *output;
    bool top;
};

static struct settings settings = {.output = DEFAULT_LOG};
static struct target_request request;
static struct profile_settings profile_settings;
static struct quality_limits limits = QUALITY_LIMITS_DEFAULT;

#define OUTPUT_OPTION                                                                              \
    OPTION_TEXT('o', "output", "LOG", struct settings, output,                                     \
                "Where to record (default: " DEFAULT_LOG "). An existing log is kept as LOG.old")

static const struct option_group run_group =
    OPTION_GROUP("Output", OUTPUT_OPTION,
                 OPTION_FLAG(0, "top", struct settings, top, "Show the live view while it runs"));
static const struct option_group record_group = OPTION_GROUP("Output", OUTPUT_OPTION);

static void check_target(void)
{
    struct stat status;

    if (!request.name && !request.boot.disk)
        usage_error("name a TARGET, or give --disk");
    if (request.name && stat(request.name, &status) != 0)
        diag_fail(EX_NOINPUT, "%s: cannot read: %m", request.name);
    if (!target_is_booted(&request))
        diag_fail(EX_DATAERR,
                  "%s: is neither a UEFI program nor an ELF kernel; to boot a disk or a folder, "
                  "use --disk",
                  request.name);
    if (request.name)
        output_protect_path(request.name);
    if (request.boot.disk)
        output_protect_path(request.boot.disk);
}

static int run_target(const struct arguments *arguments)
{
    static const struct report_options report_options = {.brief = true};
    struct profile_options options = profile_options_from(&profile_settings);
    struct report_set *reports = report_set_new(&report_options);
    struct collection collection = {0};

    request_from_arguments(&request, arguments);
    check_target();
    options.target = request_home(&request);
    options.detail = settings.top ? TOP_DETAIL : 0;
    report_set_add(reports, plugin_find("text"),
                   strcmp(settings.output, "-") == 0 ? "/dev/stderr" : "-");
    report_set_start(reports, &options, &collection.profile);
    collection.recorder = recorder_open(settings.output, collection.profile);

    int status;

    if (settings.top) {
        status = top_run(&collection, &request, &(struct top_options){.accumulates = true});
    } else {
        collection.feed = target_open(&request);
        status = collect(&collection);
    }
    if (collection.profile->quality.taken || (!status && collection.profile->event_count))
        report_set_finish(reports);

    /* The text that was waited for is proof enough that the run was whole. */
    limits.allow_unclosed |= request.boot.until != NULL;
    status = status ? status : quality_gate(collection.profile, &limits);
    report_set_free(reports);
    return status;
}

static int record_feed(const struct arguments *arguments)
{
    struct profile_options options = profile_options_from(&profile_settings);
    struct collection collection = {.profile = profile_new(&options)};

    request_from_arguments(&request, arguments);
    if (target_is_booted(&request))
        usage_error("%s is a program; to boot it, use pmckit run", request.name);
    if (request.name)
        output_protect_path(request.name);
    collection.recorder = recorder_open(settings.output, collection.profile);
    collection.feed = target_open(&request);

    int status = collect(&collection);
    const struct profile *profile = collection.profile;
    char *samples = describe_samples(&profile->quality);

    if (profile->event_count)
        diag_note("%s: %s", settings.output, samples);
    if (!status && !profile->event_count) {
        diag_note("no log arrived, so nothing was written");
        status = EX_UNAVAILABLE;
    }
    free(samples);
    profile_free(collection.profile);
    return status;
}

static const struct command run_command = {
    .name = "run",
    .operands = "[TARGET [-- ARGS]]",
    .max_operands = 1,
    .passes_words_on = true,
    .summary = "Boot a UEFI program, a kernel or a disk in QEMU, and profile it",
    .description = "TARGET is an unmodified .efi file, or an ELF kernel linked with the agent. The "
                   "exit status "
                   "is 1 if the target fails or the profile is not fit to act on.",
    .examples =
        "pmckit run app.efi\npmckit run --pmu skylake -e instructions app.efi -- --verbose\n"
        "pmckit run --disk boot.img --until 'login:' --symbols Build/",
    .options = {{&run_group, &settings},
                {&sampling_group, &request},
                {&duration_group, &request},
                {&boot_group, &request},
                {&link_group, &request},
                {&symbols_group, &profile_settings},
                {&quality_options, &limits}},
    .run = run_target,
};
REGISTER_COMMAND(run_command);

static const struct command record_command = {
    .name = "record",
    .operands = "[SOURCE]",
    .max_operands = 1,
    .summary = "Record from a live agent or a saved capture",
    .description =
        "SOURCE is a serial device, a file, -, shm:FILE, unix:PATH or tcp:HOST:PORT. Recording "
        "ends "
        "with the target's log, or at Ctrl-C. An idle agent is started, and stopped again.",
    .examples = "pmckit record /dev/ttyUSB0 --baud 115200 -o boot.pmclog --symbols Build/",
    .options = {{&record_group, &settings},
                {&sampling_group, &request},
                {&duration_group, &request},
                {&link_group, &request},
                {&target_name_group, &request},
                {&symbols_group, &profile_settings}},
    .run = record_feed,
};
REGISTER_COMMAND(record_command);
