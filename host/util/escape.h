/*
 * Names from logs and binaries, as text that is safe where it is going.
 *
 * In every style the result is valid UTF-8 on one line. Each byte of a control character, of a
 * character that reorders text, or that is not UTF-8 is spelled out as \xNN.
 */
#ifndef HOST_UTIL_ESCAPE_H
#define HOST_UTIL_ESCAPE_H

#include "host/util/output.h"

enum escape_style {
    ESCAPE_TEXT,    /* terminals and line-based files */
    ESCAPE_MESSAGE, /* the same, but newlines and tabs are kept */
    ESCAPE_FOLDED,  /* a frame of a folded stack: ';' becomes ':' */
    ESCAPE_JSON,    /* between the quotes of a JSON string, even inside an HTML <script> */
    ESCAPE_HTML,    /* HTML and XML, in text and in quoted attributes */
    /*
     * One path component that needs no quoting: all but letters, digits and "._+-" becomes '_',
     * as does a leading '.' or '-'. It is never empty, and is cut at ESCAPE_FILE_NAME_MAX bytes.
     * Different names can give the same result.
     */
    ESCAPE_FILE_NAME,
};

enum {
    ESCAPE_FILE_NAME_MAX = 100
};

void output_escaped(struct output *out, const char *text, enum escape_style style);

/* The caller frees the result. */
char *escape_copy(const char *text, enum escape_style style);

#endif
