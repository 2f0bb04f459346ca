#include "host/util/memory.h"

#include <stdint.h>
#include <stdio.h>
#include <sysexits.h>

/*
 * These four replace libiberty's, for its own callers too. Its handler exits with 1, which to a
 * script is a tripped gate, and prints the distance between two unrelated addresses as a total.
 */
void xmalloc_failed(size_t size)
{
    if (size && size <= PTRDIFF_MAX)
        fprintf(stderr, "pmckit: out of memory, on a request for %zu bytes\n", size);
    else
        fputs("pmckit: out of memory\n", stderr);
    exit(EX_OSERR);
}

static void *checked(void *memory, size_t size)
{
    if (!memory)
        xmalloc_failed(size);
    return memory;
}

void *xmalloc(size_t size)
{
    return checked(malloc(MAX(size, 1U)), size);
}

void *xcalloc(size_t count, size_t size)
{
    return checked(calloc(MAX(count, 1U), MAX(size, 1U)),
                   size && count > SIZE_MAX / size ? 0 : count * size);
}

void *xrealloc(void *memory, size_t size)
{
    return checked(realloc(memory, MAX(size, 1U)), size);
}

char *allocate_vprintf(const char *format, va_list arguments)
{
    char *text;

    if (vasprintf(&text, format, arguments) < 0)
        xmalloc_failed(0);
    return text;
}

char *allocate_printf(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = allocate_vprintf(format, arguments);
    va_end(arguments);
    return text;
}
