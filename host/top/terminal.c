#include "host/top/terminal.h"

#include <ctype.h>
#include <curses.h>
#include <fcntl.h>
#include <locale.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host/report/table.h"

enum {
    KEY_ESCAPE = 27,
    KEY_DELETE = 127,
    FIRST_ROW = 3,
    MOST_ROWS = 2000,
};

enum colour {
    COLOUR_HOT = 1,
    COLOUR_WARM,
    COLOUR_MILD,
};

enum prompt {
    PROMPT_NONE,
    PROMPT_MODE,
    PROMPT_SEARCH,
    PROMPT_HELP,
};

static const char *const help[] = {
    "Up, Down       select a row",
    "Enter, Right   open a function: its callers and hottest lines",
    "Left, Esc      go back, or end the search",
    "/              search",
    "n              callers or call tree",
    "f              in the call tree, hide the functions that only pass calls on",
    "A, I           a row for each address; the same as name+offset",
    "c then a, d    accumulate samples; show only the last interval",
    "p              next event",
    "m              merge the counters of one event, or show them apart",
    "C, t           next CPU; next thread",
    "Space          pause",
    "q              quit",
};

struct terminal {
    SCREEN *screen; /* NULL once it is closed */
    FILE *keyboard;
    bool coloured, paused;
    enum prompt prompt;
    size_t selected, first_shown;
    char note[256];

    /* Descriptor 2 points to a file in memory meanwhile. */
    int real_stderr;
    FILE *messages;
};

void terminal_note(void *context, const char *text, size_t size)
{
    struct terminal *terminal = context;

    snprintf(terminal->note, sizeof(terminal->note), "%.*s", (int)size, text);
}

static void show_new_messages(struct terminal *terminal)
{
    char *line = NULL;
    size_t capacity = 0;

    clearerr(terminal->messages);
    while (getline(&line, &capacity, terminal->messages) > 0)
        terminal_note(terminal, line, strcspn(line, "\n"));
    free(line);
}

static bool hold_messages(struct terminal *terminal)
{
    int writer = memfd_create("messages", MFD_CLOEXEC);
    char *path = xasprintf("/proc/self/fd/%d", writer); /* for a reader with its own offset */

    terminal->messages = fopen(path, "re");
    free(path);
    if (terminal->messages) {
        terminal->real_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
        dup2(writer, STDERR_FILENO);
    }
    if (writer >= 0)
        close(writer);
    return terminal->messages != NULL;
}

static void release_messages(struct terminal *terminal)
{
    char bytes[BUFSIZ];

    dup2(terminal->real_stderr, STDERR_FILENO);
    close(terminal->real_stderr);
    for (ssize_t size, at = 0;
         (size = pread(fileno(terminal->messages), bytes, sizeof(bytes), at)) > 0; at += size)
        fwrite(bytes, 1, (size_t)size, stderr);
    fclose(terminal->messages);
}

void terminal_close(struct terminal *terminal)
{
    if (!terminal->screen)
        return;
    endwin();
    delscreen(terminal->screen);
    terminal->screen = NULL;
    fclose(terminal->keyboard);
    release_messages(terminal);
}

/* Running out of memory ends the program from anywhere, and must not leave the screen taken. */
static void free_at_exit(int status, void *terminal)
{
    (void)status;
    terminal_close(terminal);
    free(terminal);
}

static bool take_screen(struct terminal *terminal)
{
    /* Standard input may be the log. */
    terminal->keyboard = isatty(STDOUT_FILENO) ? fopen("/dev/tty", "re") : NULL;
    if (!terminal->keyboard)
        return false;
    setlocale(LC_CTYPE, "");
    if (hold_messages(terminal)) {
        terminal->screen = newterm(NULL, stdout, terminal->keyboard);
        if (terminal->screen)
            return true;
        release_messages(terminal);
    }
    fclose(terminal->keyboard);
    return false;
}

struct terminal *terminal_open(void)
{
    const char *no_colour = getenv("NO_COLOR");
    struct terminal *terminal = xcalloc(1, sizeof(*terminal));

    on_exit(free_at_exit, terminal);
    if (!take_screen(terminal))
        return NULL;
    cbreak();
    noecho();
    keypad(stdscr, TRUE);
    set_escdelay(50);
    curs_set(0);
    terminal->coloured = !(no_colour && *no_colour) && has_colors() && start_color() == OK;
    if (terminal->coloured) {
        use_default_colors();
        init_pair(COLOUR_HOT, COLOR_RED, -1);
        init_pair(COLOUR_WARM, COLOR_YELLOW, -1);
        init_pair(COLOUR_MILD, COLOR_GREEN, -1);
    }
    return terminal;
}

bool terminal_is_paused(const struct terminal *terminal)
{
    return terminal->paused;
}

static void put(int row, int column, attr_t attributes, const char *text)
{
    struct output clipped = {0};
    size_t room = (size_t)MAX(COLS - column, 0), used = output_clipped(&clipped, text, room);

    output_repeat(&clipped, ' ', attributes & A_REVERSE ? room - MIN(used, room) : 0);
    attrset((int)attributes);
    mvaddnstr(row, column, clipped.used ? clipped.buffer : "", (int)clipped.used);
    output_close(&clipped);
}

static attr_t share_attributes(const struct terminal *terminal, double share)
{
    if (!terminal->coloured)
        return share > 10 ? A_BOLD : A_NORMAL;
    return (attr_t)COLOR_PAIR(share > 10    ? COLOUR_HOT
                              : share > 5   ? COLOUR_WARM
                              : share > 2.5 ? COLOUR_MILD
                                            : 0);
}

static void draw_rows(struct terminal *terminal, const struct view *view)
{
    size_t room = (size_t)MAX(LINES - FIRST_ROW - 2, 1);
    char share[16];

    terminal->selected = MIN(terminal->selected, MAX(view->rows.count, 1U) - 1);
    terminal->first_shown = MAX(MIN(terminal->first_shown, terminal->selected),
                                terminal->selected - MIN(terminal->selected, room - 1));
    put(FIRST_ROW - 1, 0, A_BOLD, view->columns);
    for (size_t i = terminal->first_shown; i < MIN(view->rows.count, terminal->first_shown + room);
         i++) {
        int row = FIRST_ROW + (int)(i - terminal->first_shown);

        snprintf(share, sizeof(share), "%5.1f", view->rows.items[i].share);
        put(row, 0, share_attributes(terminal, view->rows.items[i].share), share);
        put(row, 5, i == terminal->selected ? A_REVERSE : A_NORMAL, view->rows.items[i].text);
    }
}

void terminal_draw(struct terminal *terminal, struct view *view, const char *status)
{
    char *bar =
        terminal->prompt == PROMPT_MODE ? xstrdup("a: accumulate, d: only the last interval")
        : terminal->prompt == PROMPT_SEARCH
            ? xasprintf("Search: %s", view->search)
            : xasprintf("%s%s | %s%s%s | ? for help", terminal->paused ? "PAUSED | " : "", status,
                        view->options.accumulates ? "accumulating" : "last interval",
                        *view->search ? " | search: " : "", view->search);

    show_new_messages(terminal);
    view_render(view, (size_t)COLS, MOST_ROWS);
    erase();
    put(0, 0, A_NORMAL, view->heading);
    for (size_t i = 0; terminal->prompt == PROMPT_HELP && i < ARRAY_SIZE(help); i++)
        put(2 + (int)i, 1, A_NORMAL, help[i]);
    if (terminal->prompt != PROMPT_HELP)
        draw_rows(terminal, view);
    put(LINES - 2, 0, A_DIM, terminal->note);
    put(LINES - 1, 0, A_REVERSE, bar);
    refresh();
    free(bar);
}

static void answer_prompt(struct terminal *terminal, struct view *view, int key)
{
    size_t length = strlen(view->search);

    if (terminal->prompt == PROMPT_MODE)
        view->options.accumulates = key != 'd';
    if (terminal->prompt != PROMPT_SEARCH || key == '\n' || key == KEY_ENTER || key == KEY_ESCAPE) {
        if (terminal->prompt == PROMPT_SEARCH && key == KEY_ESCAPE)
            view->search[0] = '\0';
        terminal->prompt = PROMPT_NONE;
    } else if (key == KEY_BACKSPACE || key == KEY_DELETE || key == '\b') {
        view->search[length - (length > 0)] = '\0';
    } else if (key < KEY_DELETE && isprint(key) && length + 1 < sizeof(view->search)) {
        view->search[length] = (char)key;
        view->search[length + 1] = '\0';
    }
}

static void navigate(struct terminal *terminal, struct view *view, int key)
{
    size_t page = (size_t)MAX(LINES - FIRST_ROW - 3, 1),
           step = key == KEY_NPAGE || key == KEY_PPAGE ? page : 1;

    if (key == KEY_DOWN || key == KEY_NPAGE) {
        terminal->selected += step;
    } else if (key == KEY_UP || key == KEY_PPAGE) {
        terminal->selected -= MIN(terminal->selected, step);
    } else if (key == KEY_LEFT || key == KEY_ESCAPE) {
        if (view->opened == PROFILE_NONE)
            view->search[0] = '\0';
        view->opened = PROFILE_NONE;
        terminal->selected = 0;
    } else if ((key == '\n' || key == KEY_ENTER || key == KEY_RIGHT) &&
               terminal->selected < view->rows.count &&
               view->rows.items[terminal->selected].function != PROFILE_NONE) {
        view->opened = view->rows.items[terminal->selected].function;
        terminal->selected = 0;
    }
}

static void obey(struct terminal *terminal, struct view *view, int key)
{
    const struct {
        int key;
        bool *setting;
    } toggles[] = {{'A', &view->options.by_address},  {'I', &view->options.by_offset},
                   {'m', &view->splits_counters},     {'n', &view->options.calltree},
                   {'f', &view->options.skips_links}, {' ', &terminal->paused}};

    for (size_t i = 0; i < ARRAY_SIZE(toggles); i++)
        *toggles[i].setting ^= key == toggles[i].key;
    terminal->prompt = key == 'c'   ? PROMPT_MODE
                       : key == '/' ? PROMPT_SEARCH
                       : key == '?' ? PROMPT_HELP
                                    : PROMPT_NONE;
    if (key == 'p')
        view_next_counter(view);
    else if (key == 'C')
        view_next_cpu(view);
    else if (key == 't')
        view_next_thread(view);
    else
        navigate(terminal, view, key);
}

/* One key at a time, since the next may choose among the rows that this one brings. */
enum terminal_wish terminal_read_keys(struct terminal *terminal, struct view *view, int timeout_ms)
{
    timeout(timeout_ms);

    const int key = getch();

    if (key == ERR || key == KEY_RESIZE)
        return key == ERR ? WISH_NOTHING : WISH_REDRAW;
    if (terminal->prompt)
        answer_prompt(terminal, view, key);
    else if (key == 'q')
        return WISH_QUIT;
    else
        obey(terminal, view, key);
    return WISH_REDRAW;
}
