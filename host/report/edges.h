/* Counts by place and callee, for the reports that keep no stacks. All zeros is an empty table. */
#ifndef HOST_REPORT_EDGES_H
#define HOST_REPORT_EDGES_H

#include "host/profile/profile.h"
#include "host/util/array.h"
#include "host/util/intern.h"

struct edge_key {
    uint32_t location;
    uint32_t callee; /* a function, or PROFILE_NONE for samples taken at the location */
    uint16_t level;  /* among the location's source frames */
    uint16_t event;
};

struct edge {
    struct edge_key key;
    struct profile_count count;
};

struct edge_table {
    ARRAY(struct edge) edges; /* in the order first seen */
    struct intern keys;
    ARRAY(uint32_t) latest; /* by location, plus 1: most call sites have one callee */
};

struct edge *edge_find(struct edge_table *table, struct edge_key key);
void edge_table_free(struct edge_table *table);

static inline void edge_count(struct edge_table *table, struct edge_key key, uint64_t cost)
{
    uint32_t latest = key.location < table->latest.count ? table->latest.items[key.location] : 0;
    struct edge *edge = latest ? &table->edges.items[latest - 1] : NULL;

    if (!edge || edge->key.callee != key.callee || edge->key.level != key.level ||
        edge->key.event != key.event)
        edge = edge_find(table, key);
    count_add(&edge->count, (struct profile_count){1, cost});
}

#endif
