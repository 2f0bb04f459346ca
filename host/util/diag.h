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

#endif
