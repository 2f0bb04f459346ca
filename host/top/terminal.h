/* A view on the full screen, and the keys that change it. There is one terminal. */
#ifndef HOST_TOP_TERMINAL_H
#define HOST_TOP_TERMINAL_H

#include "host/top/view.h"

/* False if there is no terminal to take. From here on, messages go to its last line. */
bool terminal_open(void);
void terminal_close(void);

/* A line from the target's console, or a message. */
console_sink terminal_note;

void terminal_draw(struct view *view, const char *status);

enum terminal_wish {
    WISH_NOTHING,
    WISH_REDRAW,
    WISH_QUIT,
};

/* Takes the keys that are waiting, or waits up to `timeout_ms` for one. */
enum terminal_wish terminal_read_keys(struct view *view, int timeout_ms);

bool terminal_is_paused(void);

#endif
