/* The call path found by always following the costliest callee. */
#ifndef HOST_REPORT_HOT_PATH_H
#define HOST_REPORT_HOT_PATH_H

#include "host/report/selection.h"
#include "host/util/array.h"

struct hot_step {
    uint32_t function;
    uint64_t cost; /* of the stacks that start with the path up to here */
};

typedef ARRAY(struct hot_step) hot_path;

/* From the root down. It ends where a function itself costs more than any of its callees. */
hot_path hot_path_find(const struct selection *selection);

#endif
