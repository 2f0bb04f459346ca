/*
 * A command lives in host/commands and registers itself:
 *
 *     static int dump(void *parsed, const struct arguments *arguments, struct error *error)
 *     {
 *         const struct settings *settings = parsed;
 *         ...
 *     }
 *
 *     static const struct command dump_command = {
 *         .name = "dump",
 *         .operands = "[LOG]",
 *         .max_operands = 1,
 *         .summary = "Print a log's records as text",
 *         .examples = "pmckit dump boot.pmclog | less",
 *         COMMAND_SETTINGS(struct settings, .output = "-"),
 *         .options = {{&output_group, 0}, {&symbols_group, offsetof(struct settings, profile)}},
 *         .run = dump,
 *     };
 *     REGISTER_COMMAND(dump_command);
 */
#ifndef HOST_CLI_COMMAND_H
#define HOST_CLI_COMMAND_H

#include "host/cli/options.h"
#include "host/util/error.h"

#define DEFAULT_LOG "pmckit.pmclog"

enum {
    MAX_OPTION_GROUPS = 8,
    ANY_OPERAND_COUNT = 1 << 30,
};

struct command {
    const char *name;
    const char *operands;    /* for the usage line: "[TARGET [-- ARGS]]" */
    const char *summary;     /* one short line with no final stop, for `pmckit --help` */
    const char *description; /* optional paragraphs for the command's --help; wrapped to fit */
    const char *examples;    /* one or more command lines, parted by newlines */

    void (*print_more_help)(FILE *stream); /* optional; it follows the options */

    size_t min_operands;
    size_t max_operands;
    bool passes_words_on; /* words after "--" go to `passed_on`; otherwise they are operands */
    const void *defaults; /* see COMMAND_SETTINGS */
    size_t settings_size;
    struct option_use options[MAX_OPTION_GROUPS];

    /*
     * `settings` is a copy of the defaults with the options applied. Returns the exit status. If it
     * sets `error`, that is printed afterwards, with a pointer to --help for EX_USAGE, and a return
     * value of 0 stands for the error's status. A failed write to stdout is noticed afterwards.
     */
    int (*run)(void *settings, const struct arguments *arguments, struct error *error);

    /*
     * Instead of `run`, for a command that parses its own flags. argv[0] is its name. It also
     * runs when the program is started under that name. Only a leading --help is handled for it,
     * from the fields above.
     */
    int (*run_unparsed)(int argc, char **argv, struct error *error);
};

/* The struct that a command's options fill, and the values that it starts with. */
#define COMMAND_SETTINGS(type, ...)                                                                \
    .defaults = &(const type){__VA_ARGS__}, .settings_size = sizeof(type)

#define REGISTER_COMMAND(definition)                                                               \
    static const struct command *const definition##_entry                                          \
        __attribute__((used, section("pmckit_commands"))) = &(definition)

/* Runs the command that the line names, and returns the exit status. */
int command_dispatch(int argc, char **argv);

/* The operand at `index`, or `fallback` if there are not so many. */
const char *operand_or(const struct arguments *arguments, size_t index, const char *fallback);

#endif
