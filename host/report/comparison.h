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
    changes; /* of self cost; the greatest growth first */
    struct intern names;
    ARRAY(uint32_t) places; /* in `changes`, by the id of the name */
};

static inline double change_size(const struct change *change)
{
    return change->costs[1] - change->costs[0];
}

/* As a share of the base's total. */
static inline double change_percent(const struct comparison *comparison,
                                    const struct change *change)
{
    return 100 * change_size(change) / MAX(comparison->total.costs[0], 1);
}

/* Whether sampling alone could well account for it. */
bool change_is_noise(const struct change *change);

void comparison_build(struct comparison *comparison, struct selection base, struct selection new);

/* The change of a function of the new profile. */
const struct change *comparison_find(const struct comparison *comparison, uint32_t function);

void comparison_free(struct comparison *comparison);

#endif
