/* Parses a command line against option tables, and prints the tables as help. */
#include "host/cli/options.h"

#include <string.h>

#include "host/cli/command.h"

enum {
    HELP_WIDTH = 80,
    HELP_COLUMN = 26,
};

struct parser {
    const struct option_use *uses;
    size_t use_count;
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
                return (struct match){option, (char *)use->settings + option->offset};
        }
    }
    return (struct match){0};
}

/* `value` is what was attached to the option, or NULL. */
static void apply(struct parser *parser, struct match match, const char *spelling, int length,
                  const char *value)
{
    if (!match.option)
        usage_error("unknown option '%.*s'", length, spelling);
    if (!match.option->argument && value)
        usage_error("%.*s takes no value", length, spelling);
    if (match.option->argument && !value) {
        if (parser->next == parser->end)
            usage_error("%.*s needs a value: %s", length, spelling, match.option->argument);
        value = *parser->next++;
    }
    const char *expected = match.option->parse(value, match.field);
    if (expected)
        usage_error("%.*s takes %s, not '%s'", length, spelling, expected, value);
}

static void parse_long(struct parser *parser, const char *word)
{
    size_t length = strcspn(word, "=");
    struct match match = find_option(parser, 0, word + 2, length - 2);

    apply(parser, match, word, (int)length, word[length] ? word + length + 1 : NULL);
}

static void parse_letters(struct parser *parser, const char *word)
{
    for (const char *letter = word + 1; *letter; letter++) {
        struct match match = find_option(parser, *letter, NULL, 0);
        const char spelling[] = {'-', *letter};
        bool takes_rest = match.option && match.option->argument && letter[1];

        apply(parser, match, spelling, sizeof(spelling), takes_rest ? letter + 1 : NULL);
        if (takes_rest)
            break;
    }
}

struct arguments options_parse(const struct option_use *uses, size_t use_count, int argc,
                               char **argv)
{
    struct parser parser = {uses, use_count, argv + 1, argv + argc};
    struct arguments arguments = {0};

    while (parser.next < parser.end && !arguments.wants_help) {
        const char *word = *parser.next++;

        if (strcmp(word, "--") == 0) {
            while (parser.next < parser.end)
                word_list_add(&arguments.passed_on, *parser.next++);
        } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            arguments.wants_help = true;
        } else if (word[0] != '-' || word[1] == '\0') {
            word_list_add(&arguments.operands, word);
        } else if (word[1] == '-') {
            parse_long(&parser, word);
        } else {
            parse_letters(&parser, word);
        }
    }
    return arguments;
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
