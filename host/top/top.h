/* The live view: full screen on a terminal, and otherwise pmcstat's plain screens. */
#ifndef HOST_TOP_TOP_H
#define HOST_TOP_TOP_H

#include "host/target/collect.h"

/* What the profile must keep. */
#define TOP_DETAIL (PROFILE_STACKS | PROFILE_BY_CPU | PROFILE_BY_THREAD | PROFILE_BY_ADDRESS)

/* Zero is the default for each. */
struct top_options {
    double interval;  /* seconds between screens; 1 by default */
    double threshold; /* the least share shown, in percent; 0.5 by default, and negative for 0 */
    bool accumulates; /* otherwise each screen shows only the last interval */
    bool calltree, skips_links;
    bool by_address, by_offset;
    bool pmcstat_layout; /* off a terminal, keep to its column widths and percentages */
    size_t max_depth;
    const char *output; /* for plain screens; standard output by default */
};

/* Opens the request's target, unless the collection has a feed, and shows it to its end. */
int top_run(struct collection *collection, struct target_request *request,
            const struct top_options *options);

#endif
