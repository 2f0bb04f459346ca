/* run and record: the same collection, from a guest that we boot or from a feed. */
#include <sys/stat.h>

#include "host/cli/command.h"
#include "host/commands/common/profile_options.h"
#include "host/commands/common/quality_options.h"
#include "host/commands/common/target_options.h"
#include "host/report/facts.h"
#include "host/report/runner.h"
#include "host/target/collect.h"
#include "host/top/top.h"
#include "host/util/diag.h"
#include "host/util/memory.h"
#include "host/util/output.h"

struct settings {
    const char *output;
    bool top;
    struct target_request request;
    struct profile_settings profile;
    struct quality_limits limits;
};

#define OUTPUT_OPTION                                                                              \
    OPTION_TEXT('o', "output", "LOG", struct settings, output,                                     \
                "Where to record (default: " DEFAULT_LOG "). An existing log is kept as LOG.old")

static const struct option_group run_group =
    OPTION_GROUP("Output", OUTPUT_OPTION,
                 OPTION_FLAG(0, "top", struct settings, top, "Show the live view while it runs"));
static const struct option_group record_group = OPTION_GROUP("Output", OUTPUT_OPTION);

static bool check_target(const struct settings *settings, struct file_ledger *files,
                         struct error *error)
{
    struct stat status;

    if (!settings->request.name && !settings->request.boot.disk)
        return error_set(error, EX_USAGE, "name a TARGET, or give --disk");
    if (settings->request.name && stat(settings->request.name, &status) != 0)
        return error_set(error, EX_NOINPUT, "%s: cannot read: %m", settings->request.name);
    if (!target_is_booted(&settings->request))
        return error_set(
            error, EX_DATAERR,
            "%s: is neither a UEFI program nor an ELF kernel; to boot a disk or a folder, "
            "use --disk",
            settings->request.name);
    if (settings->request.name)
        ledger_add_input(files, settings->request.name);
    if (settings->request.boot.disk)
        ledger_add_input(files, settings->request.boot.disk);
    return true;
}

static int judge_run(const struct settings *settings, const struct collection *collection,
                     struct report_set *reports, int status)
{
    const struct profile *profile = collection->profile;

    if (collection->was_selftest) {
        if (!status && settings->request.boot.quiet)
            diag_note("the agent's self-test passed");
        return status;
    }
    if (profile->quality.taken || (!status && profile->event_count))
        report_set_finish(reports);
    if (status)
        return status;
    return runs_ended_well(profile) ? quality_gate(profile, &settings->limits) : EX_FAILED;
}

static int run_target(void *parsed, const struct arguments *arguments, struct error *error)
{
    struct settings *settings = parsed;
    static const struct report_options report_options = {.brief = true};
    struct collection collection = {.accepts_nothing = !settings->limits.min_samples};
    struct profile_options options;

    request_from_arguments(&settings->request, arguments);
    if (!profile_options_from(&options, &settings->profile, arguments->files, error) ||
        !check_target(settings, arguments->files, error))
        return error->status;

    struct report_set *reports = report_set_new(&report_options, error);

    options.target = request_home(&settings->request);
    options.detail = settings->top ? TOP_DETAIL : 0;
    report_set_add(reports, plugin_find("text"),
                   strcmp(settings->output, "-") == 0 ? "/dev/stderr" : "-");
    report_set_start(reports, &options, &collection.profile);
    collection_open_log(&collection, settings->output, error);

    int status = settings->top ? top_run(&collection, &settings->request,
                                         &(struct top_options){.accumulates = true}, error)
                               : collect(&collection, &settings->request, error);

    status = judge_run(settings, &collection, reports, status);
    report_set_free(reports);
    return status;
}

static void tell_what_was_recorded(const struct profile *profile, const char *path)
{
    char *samples = describe_samples(&profile->quality);
    text_list failures = describe_endings(profile, true);

    if (profile->log_count > 1)
        diag_note("%s: %zu runs, %s", path, profile->log_count, samples);
    else
        diag_note("%s: %s", path, samples);
    array_each (failure, &failures)
        diag_note("%s", *failure);
    text_list_free(&failures);
    free(samples);
}

static int record_feed(void *parsed, const struct arguments *arguments, struct error *error)
{
    struct settings *settings = parsed;
    struct profile_options options;

    request_from_arguments(&settings->request, arguments);
    if (!profile_options_from(&options, &settings->profile, arguments->files, error))
        return error->status;
    if (target_is_booted(&settings->request))
        return error_set(error, EX_USAGE, "%s is a program; to boot it, use pmckit run",
                         settings->request.name);
    if (settings->request.name)
        ledger_add_input(arguments->files, settings->request.name);

    struct collection collection = {.profile = profile_new(&options)};

    collection_open_log(&collection, settings->output, error);

    int status = collect(&collection, &settings->request, error);

    if (collection.log_is_written)
        tell_what_was_recorded(collection.profile, settings->output);
    if (!status && !collection.profile->event_count)
        diag_note("no log arrived, so nothing was written");
    profile_free(collection.profile);
    return status || collection.log_is_written ? status : EX_UNAVAILABLE;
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
    COMMAND_SETTINGS(struct settings, .output = DEFAULT_LOG, .limits = QUALITY_LIMITS_DEFAULT),
    .options = {{&run_group, 0},
                {&sampling_group, offsetof(struct settings, request)},
                {&duration_group, offsetof(struct settings, request)},
                {&boot_group, offsetof(struct settings, request)},
                {&link_group, offsetof(struct settings, request)},
                {&symbols_group, offsetof(struct settings, profile)},
                {&quality_options, offsetof(struct settings, limits)}},
    .run = run_target,
};
REGISTER_COMMAND(run_command);

static const struct command record_command = {
    .name = "record",
    .operands = "[SOURCE]",
    .max_operands = 1,
    .summary = "Record from a live agent or a saved capture",
    .description =
        "SOURCE is a serial device, a file, -, shm:FILE, unix:PATH or tcp:HOST:PORT. A file may be "
        "gzip'ed, and each boot in it is kept as a run. A live recording ends with the target's "
        "log, or at Ctrl-C. An idle agent is started, and stopped again.",
    .examples = "pmckit record /dev/ttyUSB0 --baud 115200 -o boot.pmclog --symbols Build/",
    COMMAND_SETTINGS(struct settings, .output = DEFAULT_LOG, .limits = QUALITY_LIMITS_DEFAULT),
    .options = {{&record_group, 0},
                {&sampling_group, offsetof(struct settings, request)},
                {&duration_group, offsetof(struct settings, request)},
                {&link_group, offsetof(struct settings, request)},
                {&target_name_group, offsetof(struct settings, request)},
                {&symbols_group, offsetof(struct settings, profile)}},
    .run = record_feed,
};
REGISTER_COMMAND(record_command);
