/* Two profiles' functions, matched by name, as addresses and paths change between builds. */
#ifndef HOST_REPORT_COMPARISON_H
#define HOST_REPORT_COMPARISON_H

#include "host/report/ranking.h"
#include "host/util/intern.h"

struct change {
    const char *name, *image;
    double costs[2]; /* base and new */
    double variance;
};

struct comparison {
    struct selection sides[2];
    struct change total;
    ARRAY(struct change)
    changes; /* of self cost; after comparison_sort(), the greatest growth first */
    struct intern names;
};

static inline double change_size(const struct change *change)
{
    return change->costs[1] - change->costs[0];
}

/* Whether sampling alone could well account for it. */
bool change_is_noise(const struct change *change);

void comparison_build(struct comparison *comparison, struct selection base, struct selection new);

/* The change of a function of the new profile. Only before comparison_sort(). */
const struct change *comparison_find(struct comparison *comparison, uint32_t function);

void comparison_sort(struct comparison *comparison);
void comparison_free(struct comparison *comparison);

#endif
