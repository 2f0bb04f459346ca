/* A view on the full screen, and the keys that change it. There is one terminal. */
#ifndef HOST_TOP_TERMINAL_H
#define HOST_TOP_TERMINAL_H

#include "host/feed/console.h"
#include "host/top/view.h"

struct terminal;

/*
 * NULL if there is no terminal to take. From here on the latest message to stderr shows above its
 * last line, and all of them are printed once it is closed.
 */
struct terminal *terminal_open(void);
void terminal_close(struct terminal *terminal);

/* Shows a line, such as one of the target's console, until the next. The context is the terminal.
 */
console_sink terminal_note;

void terminal_draw(struct terminal *terminal, struct view *view, const char *status);

enum terminal_wish {
    WISH_NOTHING,
    WISH_REDRAW,
    WISH_QUIT,
};

/* Takes the keys that are waiting, or waits up to `timeout_ms` for one. */
enum terminal_wish terminal_read_keys(struct terminal *terminal, struct view *view, int timeout_ms);

bool terminal_is_paused(const struct terminal *terminal);

#endif
