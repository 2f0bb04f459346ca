/*
 * A command lives in host/commands and registers itself:
 *
 *     static struct settings settings = {.output = "-"};
 *
 *     static int run_dump(const struct arguments *arguments) { ... }
 *
 *     static const struct command dump_command = {
 *         .name = "dump",
 *         .operands = "[LOG]",
 *         .max_operands = 1,
 *         .summary = "Print a log's records as text",
 *         .examples = "pmckit dump boot.pmclog | less",
 *         .options = {{&output_group, &settings}},
 *         .run = run_dump,
 *     };
 *     REGISTER_COMMAND(dump_command);
 */
#ifndef HOST_CLI_COMMAND_H
#define HOST_CLI_COMMAND_H

#include "host/cli/options.h"

#define DEFAULT_LOG "pmckit.pmclog"

enum {
    MAX_OPTION_GROUPS = 8,
    ANY_OPERAND_COUNT = 1 << 30,
    EXIT_BY_SIGNAL = 128, /* a status of this plus N makes the program end by signal N */
};

struct command {
    const char *name;
    const char *operands;    /* for the usage line: "[TARGET [-- ARGS]]" */
    const char *summary;     /* one short line with no final stop, for `pmckit --help` */
    const char *description; /* optional paragraphs for the command's --help; wrapped to fit */
    const char *examples;    /* one or more command lines, parted by newlines */

    size_t min_operands;
    size_t max_operands;
    bool passes_words_on; /* words after "--" go to `passed_on`; otherwise they are operands */
    struct option_use options[MAX_OPTION_GROUPS];

    /* Returns the exit status. A failed write to stdout is noticed afterwards. */
    int (*run)(const struct arguments *arguments);

    /*
     * Instead of `run`, for a command that parses its own flags. argv[0] is its name. It also
     * runs when the program is started under that name. Only a leading --help is handled for it,
     * from the fields above.
     */
    int (*run_unparsed)(int argc, char **argv);
};

#define REGISTER_COMMAND(definition)                                                               \
    static const struct command *const definition##_entry                                          \
        __attribute__((used, section("pmckit_commands"))) = &(definition)

/* Runs the command that the line names, and returns the exit status. */
int command_dispatch(int argc, char **argv);

/* Prints the message and how to get the running command's help, then exits with EX_USAGE. */
_Noreturn void usage_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The operand at `index`, or `fallback` if there are not so many. */
const char *operand_or(const struct arguments *arguments, size_t index, const char *fallback);

#endif
