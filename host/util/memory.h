/*
 * Allocation that cannot fail: xmalloc, xcalloc, xrealloc, xstrdup, xstrndup, xasprintf. Without
 * memory the program ends with EX_OSERR, by xmalloc_failed(), whose size is 0 if it is not known.
 */
#ifndef HOST_UTIL_MEMORY_H
#define HOST_UTIL_MEMORY_H

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h> /* MIN and MAX */

/* Without these, libiberty declares its own versions of what glibc has. */
#define HAVE_DECL_BASENAME  1
#define HAVE_DECL_ASPRINTF  1
#define HAVE_DECL_VASPRINTF 1
#include <libiberty/libiberty.h> /* also ARRAY_SIZE and lbasename */

/*
 * libiberty's xasprintf sizes its buffer by parsing the format, and does not know %m, %zu or %.*s
 * of text with no terminator. These two take its names and leave the work to glibc.
 */
#define xasprintf  allocate_printf
#define xvasprintf allocate_vprintf
char *allocate_printf(const char *format, ...) __attribute__((format(printf, 1, 2)));
char *allocate_vprintf(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));

#endif
