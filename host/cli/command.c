/* Finds the command that a line names, checks its arguments and prints its help. */
#include "host/cli/command.h"

#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

#include "host/util/diag.h"
#include "host/util/file_ledger.h"
#include "host/util/memory.h"

/* Weak, because a unit test may link this file and no command. */
extern const struct command *const __start_pmckit_commands[] __attribute__((weak));
extern const struct command *const __stop_pmckit_commands[] __attribute__((weak));

static size_t command_count(void)
{
    return (size_t)(__stop_pmckit_commands - __start_pmckit_commands);
}

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; i < command_count(); i++)
        if (strcmp(__start_pmckit_commands[i]->name, name) == 0)
            return __start_pmckit_commands[i];
    return NULL;
}

const char *operand_or(const struct arguments *arguments, size_t index, const char *fallback)
{
    return index < arguments->operands.count ? arguments->operands.words[index] : fallback;
}

static int by_name(const void *left, const void *right)
{
    return strcmp((*(const struct command *const *)left)->name,
                  (*(const struct command *const *)right)->name);
}

static void print_overview(FILE *stream)
{
    size_t size = command_count() * sizeof(struct command *);
    const struct command **sorted = xmalloc(size);

    for (size_t i = 0; i < command_count(); i++)
        sorted[i] = __start_pmckit_commands[i];
    qsort(sorted, command_count(), sizeof(*sorted), by_name);
    fputs("Usage: pmckit COMMAND [options]\n\n"
          "Profiles UEFI programs, firmware and unikernels on x86-64.\n\nCommands:\n",
          stream);
    for (size_t i = 0; i < command_count(); i++)
        print_wrapped(stream, sorted[i]->summary, fprintf(stream, "  %-9s ", sorted[i]->name));
    fputs("\nEach command has its own --help. --version prints the version.\n"
          "\nExample:\n  pmckit run app.efi\n",
          stream);
    free(sorted);
}

static int print_help(const struct command *command)
{
    printf("Usage: pmckit %s%s%s%s\n\n%s.\n", command->name,
           command->options[0].group ? " [options]" : "", command->operands ? " " : "",
           command->operands ? command->operands : "", command->summary);
    if (command->description) {
        putchar('\n');
        print_wrapped(stdout, command->description, 0);
    }
    options_print_help(stdout, command->options, MAX_OPTION_GROUPS);
    if (command->print_more_help)
        command->print_more_help(stdout);
    printf("\nExample%s:\n", strchr(command->examples, '\n') ? "s" : "");
    for (const char *line = command->examples; *line; line += strspn(line, "\n")) {
        int length = (int)strcspn(line, "\n");

        printf("  %.*s\n", length, line);
        line += length;
    }
    return EX_OK;
}

static bool check_operands(const struct command *command, struct arguments *arguments,
                           struct error *error)
{
    if (!command->passes_words_on) {
        for (size_t i = 0; i < arguments->passed_on.count; i++)
            word_list_add(&arguments->operands, arguments->passed_on.words[i]);
        arguments->passed_on.count = 0;
    }
    if (arguments->operands.count < command->min_operands)
        return error_set(error, EX_USAGE, "%s needs %s", command->name, command->operands);
    if (arguments->operands.count > command->max_operands)
        return error_set(error, EX_USAGE, "unexpected argument '%s'%s",
                         arguments->operands.words[command->max_operands],
                         command->passes_words_on ? "; the target's own arguments go after --"
                                                  : "");
    return true;
}

static int parse_and_run(const struct command *command, int argc, char **argv, struct error *error)
{
    void *settings = xmemdup(command->defaults, command->settings_size, command->settings_size);
    struct file_ledger files = {0};
    struct arguments arguments;
    int status = 0;

    if (options_parse(command->options, MAX_OPTION_GROUPS, settings, argc, argv, &arguments,
                      error)) {
        arguments.files = &files;
        if (arguments.wants_help)
            status = print_help(command);
        else if (check_operands(command, &arguments, error))
            status = command->run(settings, &arguments, error);
    }
    options_free(command->options, MAX_OPTION_GROUPS, settings, &arguments);
    ledger_free(&files);
    free(settings);
    return status;
}

static int run_command(const struct command *command, int argc, char **argv)
{
    struct error error = {0};

    if (command->run_unparsed && argc > 1 && strcmp(argv[1], "--help") == 0)
        return print_help(command);

    int status = command->run_unparsed ? command->run_unparsed(argc, argv, &error)
                                       : parse_and_run(command, argc, argv, &error);

    if (error.status)
        diag_note("%s", error.text);
    if (error.status == EX_USAGE)
        fprintf(stderr, "Try 'pmckit %s --help'.\n", command->name);
    return status ? status : error.status;
}

int command_dispatch(int argc, char **argv)
{
    const struct command *command = argc > 0 ? find_command(lbasename(argv[0])) : NULL;

    if (command && command->run_unparsed)
        return run_command(command, argc, argv);
    if (argc < 2) {
        print_overview(stderr);
        return EX_USAGE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("pmckit " PMCKIT_VERSION);
        return EX_OK;
    }

    bool wants_help =
        !strcmp(argv[1], "help") || !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h");
    if (wants_help && argc == 2) {
        print_overview(stdout);
        return EX_OK;
    }
    const char *name = argv[wants_help ? 2 : 1];
    command = find_command(name);
    if (!command) {
        diag_note("unknown command '%s'\nTry 'pmckit --help'.", name);
        return EX_USAGE;
    }
    return wants_help ? print_help(command) : run_command(command, argc - 1, argv + 1);
}
