/* Aligned columns of text that fit the terminal. */
#ifndef HOST_REPORT_TABLE_H
#define HOST_REPORT_TABLE_H

#include "host/util/array.h"
#include "host/util/output.h"

/* Where text is going. In a file or a pipe nothing is clipped or styled. */
struct screen {
    struct output *out;
    size_t columns, rows; /* both 0 unless it is a terminal */
    bool styled;
};

struct screen screen_of(struct output *out);

enum text_style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_RED,
    STYLE_YELLOW,
    STYLE_BLUE,
};

/* Sets the style of what follows. End with STYLE_PLAIN before the newline. */
void screen_style(const struct screen *screen, enum text_style style);

/* Writes escaped text and a newline, broken at blanks to fit. Later lines get `indent` blanks. */
void screen_paragraph(const struct screen *screen, const char *text, size_t indent);

/* The columns that escaped text takes up. */
size_t text_width(const char *text);

/* Writes escaped text in at most `width` columns, ending in "..." if it is longer. */
size_t output_clipped(struct output *out, const char *text, size_t width);

enum {
    TABLE_MAX_COLUMNS = 8
};

/* The first row is the heading. */
struct table {
    const char
        *alignment; /* a letter a column: 'r' for a number, 'l' for a name that may be clipped */
    ARRAY(char *) cells;
    ARRAY(enum text_style) row_styles;
};

/* Adds a row, escaping its cells. */
#define table_row(table, style, ...)                                                               \
    table_add_row(table, style, (const char *[TABLE_MAX_COLUMNS]){__VA_ARGS__})
void table_add_row(struct table *table, enum text_style style,
                   const char *const cells[TABLE_MAX_COLUMNS]);

/* Writes the table and frees it. */
void table_finish(struct table *table, const struct screen *screen);

#endif
