#include "host/util/diag.h"

#include <stdarg.h>
#include <stdio.h>

#include "host/util/escape.h"
#include "host/util/memory.h"

static void print_message(const char *kind, char *message)
{
    char *safe = escape_copy(message, ESCAPE_MESSAGE);

    fprintf(stderr, "pmckit: %s%s\n", kind, safe);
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
