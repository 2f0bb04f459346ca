/*
 * Why a call failed. Layers below the commands fill one in and return false or NULL. Only a command
 * prints it, and chooses the exit status.
 */
#ifndef HOST_UTIL_ERROR_H
#define HOST_UTIL_ERROR_H

#include <stdbool.h>
#include <sysexits.h>

/* The exit status when a gate tripped or the target failed. The others are in sysexits.h. */
#define EX_FAILED 1

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Start one as `struct error error = {0}`. It owns no memory. */
struct error {
    int status;      /* the exit status that fits; 0 while nothing has failed */
    char text[4608]; /* holds a whole path and its cause */
};

/*
 * Keeps the first failure, as later ones follow from it. Use %m for the text of errno. Returns
 * false, so that a failing function can return it.
 */
bool error_set(struct error *error, int status, const char *format, ...) PRINTF_LIKE(3);

#endif
