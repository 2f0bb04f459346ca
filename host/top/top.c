#include "host/top/top.h"
int top_run(struct collection *collection, struct target_request *request, const struct top_options *options)
{ (void)collection, (void)request, (void)options; return 70; }
