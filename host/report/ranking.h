/* Self and inclusive cost, by function and by image. */
#ifndef HOST_REPORT_RANKING_H
#define HOST_REPORT_RANKING_H

#include "host/report/selection.h"
#include "host/util/array.h"

struct ranked {
    const char *name;
    uint32_t function; /* in the list of images, any one of that image's */
    struct profile_count self;
    struct profile_count total; /* a stack counts once, however often it passes through */
    double self_variance;       /* the summed squares of the samples' costs */
    uint32_t last_stack;        /* private */
};

typedef ARRAY(struct ranked) ranked_list;

/* Both lists are by falling self cost. "[unknown]" and "[halted]" are in both; "[cut]" in none. */
struct ranking {
    ranked_list functions;
    ranked_list images;
    struct profile_count total;
};

void ranking_build(struct ranking *ranking, const struct selection *selection);
void ranking_free(struct ranking *ranking);

#endif
