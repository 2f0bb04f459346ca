#include "host/commands/common/profile_options.h"

#include <unistd.h>

#include "host/profile/filter.h"

#define SETTINGS struct profile_settings

const struct option_group symbols_group = OPTION_GROUP(
    "Symbols",
    OPTION_LIST(0, "symbols", "PATH", SETTINGS, symbols,
                "A symbol file, or a folder to search for files with the same code (repeatable)"),
    OPTION_FLAG(0, "no-inline", SETTINGS, no_inline,
                "Charge inlined code to the function that holds it"),
    OPTION_TEXT(0, "root", "FOLDER", SETTINGS, root,
                "Where the files that a FreeBSD log names are"));

#define SHARED_FILTERS                                                                             \
    OPTION_LIST('T', "threads", "NAMES", SETTINGS, filters[FILTER_THREAD_NAME],                    \
                "Keep threads whose name holds one of these"),                                     \
        OPTION_LIST('P', "processes", "NAMES", SETTINGS, filters[FILTER_PROCESS_NAME],             \
                    "The same for processes"),                                                     \
        OPTION_LIST('t', "lwps", "TIDS", SETTINGS, filters[FILTER_TID], "Keep these thread ids"),  \
        OPTION_LIST('p', "pids", "PIDS", SETTINGS, filters[FILTER_PID], "Keep these process ids"), \
        OPTION_LIST('c', "cpu", "CPUS", SETTINGS, filters[FILTER_CPU],                             \
                    "Keep these CPUs, such as 0,2-3"),                                             \
        OPTION_LIST(0, "image", "NAMES", SETTINGS, filters[FILTER_IMAGE],                          \
                    "Keep samples taken in images whose name holds one of these"),                 \
        OPTION_LIST(0, "time", "FROM-TO", SETTINGS, filters[FILTER_TIME],                          \
                    "Keep this range, in seconds from the start; either end may be left out"),     \
        OPTION_FLAG('x', "exclude", SETTINGS, exclude,                                             \
                    "Drop the samples that these options would keep, and keep the rest")

#define FILTER_TITLE "Choosing samples (lists are separated by commas)"

const struct option_group filter_group = OPTION_GROUP(
    FILTER_TITLE,
    OPTION_LIST('e', "events", "NAMES", SETTINGS, filters[FILTER_EVENT], "Keep these events"),
    SHARED_FILTERS);

const struct option_group live_filter_group = OPTION_GROUP(FILTER_TITLE, SHARED_FILTERS);

const struct option_group run_choice_group =
    OPTION_GROUP("Files with several runs",
                 OPTION_COUNT(0, "run", "N", SETTINGS, run,
                              "Read only this run of each file, counting from 1 (default: all)"));

bool profile_options_from(struct profile_options *options, const struct profile_settings *settings,
                          struct file_ledger *files, struct error *error)
{
    size_t list_count = 0;

    *options = (struct profile_options){
        .no_inline = settings->no_inline,
        .root = settings->root,
        .symbol_paths = settings->symbols.words,
        .symbol_path_count = settings->symbols.count,
        .run = settings->run,
        .filter.inverted = settings->exclude,
        .error = error,
        .files = files,
    };
    for (enum filter_kind kind = 0; kind < FILTER_KINDS; kind++) {
        options->filter.kinds[kind] =
            (struct filter_lists){settings->filters[kind].words, settings->filters[kind].count};
        list_count += settings->filters[kind].count;
    }
    if (settings->exclude && !list_count)
        return error_set(error, EX_USAGE, "-x needs an option that chooses samples to drop");
    for (size_t i = 0; i < settings->symbols.count; i++) {
        if (access(settings->symbols.words[i], R_OK) != 0)
            return error_set(error, EX_NOINPUT, "%s: cannot read symbols: %m",
                             settings->symbols.words[i]);
    }
    return filter_check(&options->filter, error);
}
