/* The live view: full screen on a terminal, and otherwise pmcstat's plain screens. */
#ifndef HOST_TOP_TOP_H
#define HOST_TOP_TOP_H

#include "host/target/collect.h"
#include "host/top/view.h"

/* What the profile must keep. */
#define TOP_DETAIL (PROFILE_STACKS | PROFILE_BY_CPU | PROFILE_BY_THREAD | PROFILE_BY_ADDRESS)

/* Opens the request's target, unless the collection has a feed, and shows it to its end. */
int top_run(struct collection *collection, struct target_request *request,
            const struct top_options *options, struct error *error);

#endif
