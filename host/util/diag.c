#include "host/util/diag.h"

#include <stdarg.h>
#include <stdio.h>

#include "host/util/escape.h"
#include "host/util/memory.h"

struct diag_hooks diag_hooks = {.program = "pmckit"};

static void print_message(const char *kind, char *message)
{
    char *safe = escape_copy(message, ESCAPE_MESSAGE);
    char *line = xasprintf("%s: %s%s", diag_hooks.program, kind, safe);

    if (diag_hooks.print)
        diag_hooks.print(line);
    else
        fprintf(stderr, "%s\n", line);
    free(line);
    free(safe);
    free(message);
}

void diag_note(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_message("", xvasprintf(format, arguments));
    va_end(arguments);
}

void diag_warn(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_message("warning: ", xvasprintf(format, arguments));
    va_end(arguments);
}

void diag_fail(int status, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *message = xvasprintf(format, arguments); /* before the hook can change errno */
    va_end(arguments);

    if (diag_hooks.before_failure)
        diag_hooks.before_failure();
    print_message("", message);
    if (diag_hooks.exit)
        diag_hooks.exit(status);
    exit(status);
}
