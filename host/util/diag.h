/*
 * Messages for the user, on stderr. Each gets a newline and is made safe for a terminal, so names
 * from logs and binaries may be passed as they are. Use %m for the text of errno.
 */
#ifndef HOST_UTIL_DIAG_H
#define HOST_UTIL_DIAG_H

#include "host/util/error.h"

/* "pmckit: MESSAGE" */
void diag_note(const char *format, ...) PRINTF_LIKE(1);

/* "pmckit: warning: MESSAGE" */
void diag_warn(const char *format, ...) PRINTF_LIKE(1);

/*
 * All that follows is to be deleted with its last user. A failure goes into a struct error. A
 * full-screen view points descriptor 2 elsewhere while it is up.
 */
_Noreturn void diag_fail(int status, const char *format, ...) PRINTF_LIKE(2);

struct diag_hooks {
    /* What messages start with. */
    const char *program;
    /* If set, takes each line (with no newline) in place of stderr: for full-screen views. */
    void (*print)(const char *line);
    /* If set, diag_fail calls it before it prints: to restore the terminal. */
    void (*before_failure)(void);
    /* If set, diag_fail calls it in place of exit: tests and fuzzers longjmp from here. */
    void (*exit)(int status);
};

extern struct diag_hooks diag_hooks;

#endif
