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
    uint32_t next; /* at the same location, plus 1 */
    struct profile_count count;
};

struct edge_table {
    ARRAY(struct edge) edges; /* in the order first seen */
    struct intern keys;       /* of the edges that are in no list */
    ARRAY(uint32_t) unlisted; /* their ids, plus 1 */
    ARRAY(uint32_t)
    first; /* by location, plus 1: most have so few edges that a list beats a hash */
};

/* For an edge that is not in its location's list. */
struct edge *edge_find(struct edge_table *table, struct edge_key key);
void edge_table_free(struct edge_table *table);

static inline void edge_count(struct edge_table *table, struct edge_key key, uint64_t cost)
{
    uint32_t id = key.location < table->first.count ? table->first.items[key.location] : 0;

    while (id && memcmp(&table->edges.items[id - 1].key, &key, sizeof(key)) != 0)
        id = table->edges.items[id - 1].next;

    struct edge *edge = id ? &table->edges.items[id - 1] : edge_find(table, key);

    count_add(&edge->count, (struct profile_count){1, cost});
}

#endif
