#include "host/report/table.h"

#include <locale.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "host/util/escape.h"

enum {
    GAP = 2,
    MIN_NAME_WIDTH = 8,
    MAX_PADDED_WIDTH = 48, /* in a file, one long name does not push every row apart */
    PARAGRAPH_WIDTH = 100,
};

struct screen screen_of(struct output *out)
{
    struct winsize size;
    const char *terminal = getenv("TERM");
    const char *no_colour = getenv("NO_COLOR");

    if (!output_is_terminal(out))
        return (struct screen){.out = out};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || !size.ws_col || !size.ws_row)
        size = (struct winsize){.ws_col = 80, .ws_row = 24};
    return (struct screen){
        .out = out,
        .columns = size.ws_col,
        .rows = size.ws_row,
        .styled = terminal && strcmp(terminal, "dumb") != 0 && !(no_colour && *no_colour),
    };
}

void screen_style(const struct screen *screen, enum text_style style)
{
    static const char *const sequences[] = {
        [STYLE_PLAIN] = "\033[m",    [STYLE_BOLD] = "\033[1m",  [STYLE_RED] = "\033[31m",
        [STYLE_YELLOW] = "\033[33m", [STYLE_BLUE] = "\033[36m",
    };

    if (screen->styled)
        output_text(screen->out, sequences[style]);
}

/*
 * Steps over one character and returns its width. The text is UTF-8 whatever the user's locale.
 * `utf8` starts as NULL and is opened at the first character that needs it.
 */
static size_t next_character(const char **text, locale_t *utf8)
{
    mbstate_t state = {0};
    wchar_t character;

    if ((unsigned char)**text < 0x80) {
        ++*text;
        return 1;
    }
    if (!*utf8)
        *utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);

    locale_t previous = uselocale(*utf8);
    ssize_t length = (ssize_t)mbrtowc(&character, *text, strnlen(*text, 4), &state);
    int width = length > 0 ? wcwidth(character) : 1;
    uselocale(previous);
    *text += MAX(length, 1);
    return width < 0 ? 1 : (size_t)width;
}

/* Steps over as many characters as fit into `limit` columns, and returns their width. */
static size_t step_over(const char **text, size_t limit)
{
    locale_t utf8 = NULL;
    size_t width = 0;

    for (const char *next = *text; *next; *text = next) {
        size_t more = next_character(&next, &utf8);

        if (more > limit - width)
            break;
        width += more;
    }
    if (utf8)
        freelocale(utf8);
    return width;
}

size_t text_width(const char *text)
{
    return step_over(&text, SIZE_MAX);
}

size_t output_clipped(struct output *out, const char *text, size_t width)
{
    size_t used = text_width(text);

    if (used <= width) {
        output_text(out, text);
        return used;
    }

    size_t dots = MIN(width, strlen("..."));
    const char *end = text;
    used = step_over(&end, width - dots) + dots;
    output_bytes(out, text, (size_t)(end - text));
    output_repeat(out, '.', dots);
    return used;
}

void screen_paragraph(const struct screen *screen, const char *text, size_t indent)
{
    size_t width = screen->columns ? MIN(screen->columns, (size_t)PARAGRAPH_WIDTH) : SIZE_MAX;
    size_t column = 0;

    while (*text) {
        size_t blanks = strspn(text, " ");
        char *word = xstrndup(text + blanks, strcspn(text + blanks, " "));

        text += blanks + strlen(word);
        if (column > indent && column + blanks + text_width(word) > width) {
            output_char(screen->out, '\n');
            column = 0;
            blanks = indent;
        }
        output_repeat(screen->out, ' ', blanks);
        column += blanks;
        column += output_clipped(screen->out, word, width - MIN(column, width));
        free(word);
    }
    output_char(screen->out, '\n');
}

void table_add_row(struct table *table, enum text_style style,
                   const char *const cells[TABLE_MAX_COLUMNS])
{
    for (size_t column = 0; table->alignment[column]; column++)
        array_push(&table->cells, escape_copy(cells[column] ? cells[column] : "", ESCAPE_TEXT));
    array_push(&table->row_styles, style);
}

/* Takes from the widest name until the table fits. */
static void fit_widths(const struct table *table, size_t *widths, size_t columns, size_t available)
{
    for (;;) {
        size_t total = 0;
        size_t *widest = NULL;

        for (size_t column = 0; column < columns; column++) {
            total += widths[column] + GAP;
            if (table->alignment[column] == 'l' && (!widest || widths[column] > *widest))
                widest = &widths[column];
        }
        if (total - GAP <= available || !widest || *widest <= MIN_NAME_WIDTH)
            return;
        --*widest;
    }
}

static void write_row(const struct table *table, size_t row, const size_t *widths,
                      const struct screen *screen)
{
    size_t columns = strlen(table->alignment);
    enum text_style style = table->row_styles.items[row];
    size_t padding = 0; /* written only before text, so that no line ends in blanks */

    if (style)
        screen_style(screen, style);
    for (size_t column = 0; column < columns; column++) {
        const char *cell = table->cells.items[row * columns + column];
        size_t used = 0;

        if (*cell) {
            if (table->alignment[column] == 'r')
                used = widths[column] - text_width(cell);
            output_repeat(screen->out, ' ', padding + used);
            used += output_clipped(screen->out, cell, screen->columns ? widths[column] : SIZE_MAX);
            padding = 0;
        }
        padding += widths[column] - MIN(used, widths[column]) + GAP;
    }
    if (style)
        screen_style(screen, STYLE_PLAIN);
    output_char(screen->out, '\n');
}

void table_finish(struct table *table, const struct screen *screen)
{
    size_t columns = strlen(table->alignment);
    size_t widths[TABLE_MAX_COLUMNS] = {0};
    size_t widest = screen->columns ? screen->columns : MAX_PADDED_WIDTH;

    for (size_t i = 0; i < table->cells.count; i++) {
        size_t column = i % columns;
        size_t width = text_width(table->cells.items[i]);

        if (table->alignment[column] == 'l')
            width = MIN(width, widest);
        widths[column] = MAX(widths[column], width);
    }
    if (screen->columns)
        fit_widths(table, widths, columns, screen->columns);
    for (size_t row = 0; row < table->row_styles.count; row++)
        write_row(table, row, widths, screen);

    array_each (cell, &table->cells)
        free(*cell);
    array_free(&table->cells);
    array_free(&table->row_styles);
}
