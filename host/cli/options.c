/* Parses a command line against option tables, and prints the tables as help. */
#include "host/cli/options.h"

#include <stdlib.h>
#include <string.h>

enum {
    HELP_WIDTH = 80,
    HELP_COLUMN = 26,
};

struct parser {
    const struct option_use *uses;
    size_t use_count;
    char *settings;
    struct error *error;
    char **next; /* the words not yet read */
    char **end;
};

struct match {
    const struct cli_option *option;
    void *field;
};

/* Looks for the long option `name` if it is given, else for `letter`. */
static struct match find_option(const struct parser *parser, char letter, const char *name,
                                size_t length)
{
    for (size_t i = 0; i < parser->use_count && parser->uses[i].group; i++) {
        const struct option_use *use = &parser->uses[i];

        for (const struct cli_option *option = use->group->options; option->parse; option++) {
            bool matches = name ? option->name && strlen(option->name) == length &&
                                      memcmp(option->name, name, length) == 0
                                : option->letter == letter;
            if (matches)
                return (struct match){option, parser->settings + use->offset + option->offset};
        }
    }
    return (struct match){0};
}

/* `value` is what was attached to the option, or NULL. */
static bool apply(struct parser *parser, struct match match, const char *spelling, int length,
                  const char *value)
{
    if (!match.option)
        return error_set(parser->error, EX_USAGE, "unknown option '%.*s'", length, spelling);
    if (!match.option->argument && value)
        return error_set(parser->error, EX_USAGE, "%.*s takes no value", length, spelling);
    if (match.option->argument && !value) {
        if (parser->next == parser->end)
            return error_set(parser->error, EX_USAGE, "%.*s needs a value: %s", length, spelling,
                             match.option->argument);
        value = *parser->next++;
    }

    const char *expected = match.option->parse(value, match.field);

    return !expected || error_set(parser->error, EX_USAGE, "%.*s takes %s, not '%s'", length,
                                  spelling, expected, value);
}

static bool parse_long(struct parser *parser, const char *word)
{
    size_t length = strcspn(word, "=");
    struct match match = find_option(parser, 0, word + 2, length - 2);

    return apply(parser, match, word, (int)length, word[length] ? word + length + 1 : NULL);
}

static bool parse_letters(struct parser *parser, const char *word)
{
    for (const char *letter = word + 1; *letter; letter++) {
        struct match match = find_option(parser, *letter, NULL, 0);
        const char spelling[] = {'-', *letter};
        bool takes_rest = match.option && match.option->argument && letter[1];

        if (!apply(parser, match, spelling, sizeof(spelling), takes_rest ? letter + 1 : NULL))
            return false;
        if (takes_rest)
            break;
    }
    return true;
}

bool options_parse(const struct option_use *uses, size_t use_count, void *settings, int argc,
                   char **argv, struct arguments *arguments, struct error *error)
{
    struct parser parser = {uses, use_count, settings, error, argv + 1, argv + argc};

    *arguments = (struct arguments){0};
    while (parser.next < parser.end && !arguments->wants_help) {
        const char *word = *parser.next++;

        if (strcmp(word, "--") == 0) {
            while (parser.next < parser.end)
                word_list_add(&arguments->passed_on, *parser.next++);
        } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            arguments->wants_help = true;
        } else if (word[0] != '-' || word[1] == '\0') {
            word_list_add(&arguments->operands, word);
        } else if (!(word[1] == '-' ? parse_long : parse_letters)(&parser, word)) {
            return false;
        }
    }
    return true;
}

static void free_list(struct word_list *list)
{
    free(list->words);
    *list = (struct word_list){0};
}

void options_free(const struct option_use *uses, size_t use_count, void *settings,
                  struct arguments *arguments)
{
    for (size_t i = 0; i < use_count && uses[i].group; i++) {
        for (const struct cli_option *option = uses[i].group->options; option->parse; option++) {
            if (option->parse == parse_word)
                free_list((void *)((char *)settings + uses[i].offset + option->offset));
        }
    }
    free_list(&arguments->operands);
    free_list(&arguments->passed_on);
}

void print_wrapped(FILE *stream, const char *text, int indent)
{
    int column = indent;

    while (*text) {
        int length = (int)strcspn(text, " \n");

        if (column > indent && column + 1 + length > HELP_WIDTH)
            column = fprintf(stream, "\n%*s", indent, "") - 1;
        column += fprintf(stream, "%s%.*s", column > indent ? " " : "", length, text);
        text += length;
        if (*text == '\n')
            column = fprintf(stream, "\n%*s", indent, "") - 1;
        if (*text)
            text++;
    }
    fputc('\n', stream);
}

static void print_option(FILE *stream, const struct cli_option *option)
{
    int column = option->letter
                     ? fprintf(stream, "  -%c%s", option->letter, option->name ? ", " : "")
                     : fprintf(stream, "      ");

    if (option->name)
        column += fprintf(stream, "--%s", option->name);
    if (option->argument)
        column += fprintf(stream, " %s", option->argument);
    if (column + 2 > HELP_COLUMN) {
        fputc('\n', stream);
        column = 0;
    }
    fprintf(stream, "%*s", HELP_COLUMN - column, "");
    print_wrapped(stream, option->help, HELP_COLUMN);
}

void options_print_help(FILE *stream, const struct option_use *uses, size_t use_count)
{
    for (size_t i = 0; i < use_count && uses[i].group; i++) {
        const struct option_group *group = uses[i].group;

        if (i == 0 || strcmp(group->title, uses[i - 1].group->title) != 0)
            fprintf(stream, "\n%s:\n", group->title);
        for (const struct cli_option *option = group->options; option->parse; option++)
            print_option(stream, option);
    }
}
