/*
 * Table-driven command-line options. One table both parses a group of options into a struct and
 * prints its part of --help:
 *
 *     struct settings { const char *output; bool json; };
 *
 *     static const struct option_group output_group = OPTION_GROUP(
 *         "Output",
 *         OPTION_TEXT('o', "output", "FILE", struct settings, output, "Where to write"),
 *         OPTION_FLAG(0, "json", struct settings, json, "Write JSON"));
 *
 * A field keeps its initial value when its option is absent, so state the default in the help.
 */
#ifndef HOST_CLI_OPTIONS_H
#define HOST_CLI_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "host/cli/option_values.h"
#include "host/util/error.h"

struct cli_option {
    char letter;          /* 0 if there is no short form */
    const char *name;     /* without its dashes; NULL if there is no long form */
    const char *argument; /* its name in the help; NULL if the option takes none */
    const char *help;     /* a sentence with no final stop; wrapped to fit */
    option_parser *parse;
    size_t offset; /* of the field in the group's struct */
};

struct option_group {
    const char *title;
    const struct cli_option *options; /* ends with a zeroed entry */
};

/* A group, and where in the settings its struct is. Several commands can use one group. */
struct option_use {
    const struct option_group *group;
    size_t offset;
};

/* clang-format off */
/* Fails to compile unless the field has the type that the parser stores. */
#define OPTION_FIELD(settings, field, type) \
    _Generic(((settings *)0)->field, __typeof__(type): offsetof(settings, field))

#define OPTION_WITH(parser, type, letter, name, argument, settings, field, help) \
    {letter, name, argument, help, parser, OPTION_FIELD(settings, field, type)}

#define OPTION_GROUP(title, ...) {title, (const struct cli_option[]){__VA_ARGS__, {0}}}
/* clang-format on */

#define OPTION_FLAG(letter, name, ...)                                                             \
    OPTION_WITH(parse_flag, bool, letter, name, NULL, __VA_ARGS__)

/* Each takes (letter, name, argument, settings type, field, help). */
#define OPTION_TEXT(...)    OPTION_WITH(parse_text, const char *, __VA_ARGS__)
#define OPTION_LIST(...)    OPTION_WITH(parse_word, struct word_list, __VA_ARGS__)
#define OPTION_NUMBER(...)  OPTION_WITH(parse_number, uint64_t, __VA_ARGS__)
#define OPTION_COUNT(...)   OPTION_WITH(parse_count, uint64_t, __VA_ARGS__)
#define OPTION_REAL(...)    OPTION_WITH(parse_real, double, __VA_ARGS__)
#define OPTION_SECONDS(...) OPTION_WITH(parse_seconds, double, __VA_ARGS__)

/* What is left of a command line once its options are taken out. */
struct arguments {
    struct word_list operands;
    struct word_list passed_on; /* the words after "--" */
    bool wants_help;
    struct file_ledger *files; /* for the command to note its inputs in; empty at the start */
};

/*
 * Options may come before or after operands. `uses` ends at `use_count` or at an entry with no
 * group. Call options_free() afterwards, even if this fails.
 */
bool options_parse(const struct option_use *uses, size_t use_count, void *settings, int argc,
                   char **argv, struct arguments *arguments, struct error *error);

/* Frees the arguments, and the lists that OPTION_LIST fields hold. */
void options_free(const struct option_use *uses, size_t use_count, void *settings,
                  struct arguments *arguments);

void options_print_help(FILE *stream, const struct option_use *uses, size_t use_count);

/* Prints `text` from column `indent`, where the cursor already is, wrapped to 80 columns. */
void print_wrapped(FILE *stream, const char *text, int indent);

#endif
