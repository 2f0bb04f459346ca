/* The ways to write a comparison. */
#ifndef HOST_REPORT_DIFF_FORMATS_H
#define HOST_REPORT_DIFF_FORMATS_H

#include "host/report/comparison.h"
#include "host/util/output.h"

struct diff_format {
    const char *name, *summary;

    /* A table lists `top` functions that grew, and as many that shrank. */
    void (*write)(struct output *out, const struct comparison *comparison, uint64_t top);
};

/* NULL past the last. The first is the default. */
const struct diff_format *diff_format_at(size_t index);

#endif
