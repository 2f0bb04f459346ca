#include "host/top/top.h"
#include "host/cli/command.h"
#include "host/commands/common/profile_options.h"
#include "host/commands/common/target_options.h"
#include "host/util/output.h"

struct settings {
    struct top_options top;
    const char *log;
    bool delta;
    struct target_request request;
    struct profile_settings profile;
};

static const struct option_group top_group = OPTION_GROUP(
    "The view", OPTION_TEXT('o', "output", "LOG", struct settings, log, "Also record to this file"),
    OPTION_SECONDS('w', "interval", "SECONDS", struct settings, top.interval,
                   "Between screens (default: 1)"),
    OPTION_REAL(0, "threshold", "PERCENT", struct settings, top.threshold,
                "The least share shown (default: 0.5)"),
    OPTION_FLAG(0, "delta", struct settings, delta, "Show only the last interval's samples"),
    OPTION_FLAG(0, "calltree", struct settings, top.calltree, "Start with the call tree"));

static int show_top(void *parsed, const struct arguments *arguments, struct error *error)
{
    struct settings *settings = parsed;
    struct profile_options options;

    if (!profile_options_from(&options, &settings->profile, arguments->files, error))
        return error->status;

    request_from_arguments(&settings->request, arguments);
    options.detail = TOP_DETAIL;
    options.target = request_home(&settings->request);
    if (settings->request.name)
        ledger_add_input(arguments->files, settings->request.name);

    struct collection collection = {.profile = profile_new(&options)};

    if (settings->log)
        collection_open_log(&collection, settings->log, error);
    settings->top.accumulates = !settings->delta;
    settings->top.threshold = settings->top.threshold > 0 ? settings->top.threshold : -1;

    int status = top_run(&collection, &settings->request, &settings->top, error);

    profile_free(collection.profile);
    return status;
}

static const struct command top_command = {
    .name = "top",
    .operands = "[SOURCE]",
    .max_operands = 1,
    .summary = "Watch a live target's hottest functions",
    .description = "SOURCE is as for record, and may be a log. Press ? for the keys.",
    .examples = "pmckit top /dev/ttyUSB0 --symbols Build/ -o boot.pmclog",
    COMMAND_SETTINGS(struct settings, .top.threshold = 0.5),
    .options = {{&top_group, 0},
                {&sampling_group, offsetof(struct settings, request)},
                {&duration_group, offsetof(struct settings, request)},
                {&link_group, offsetof(struct settings, request)},
                {&target_name_group, offsetof(struct settings, request)},
                {&symbols_group, offsetof(struct settings, profile)},
                {&live_filter_group, offsetof(struct settings, profile)}},
    .run = show_top,
};
REGISTER_COMMAND(top_command);
