#include "host/report/edges.h"

enum {
    LONGEST_LIST = 8
};

struct edge *edge_find(struct edge_table *table, struct edge_key key)
{
    array_reserve(&table->edges, table->edges.count + 1); /* so that `link` stays valid */

    uint32_t *link = key.location == PROFILE_NONE ? NULL : array_slot(&table->first, key.location);

    for (int length = 1; link && *link; length++)
        link = length < LONGEST_LIST ? &table->edges.items[*link - 1].next : NULL;
    if (!link)
        link = array_slot(&table->unlisted, intern_bytes(&table->keys, &key, sizeof(key)));
    if (!*link) {
        array_push(&table->edges, (struct edge){.key = key});
        *link = (uint32_t)table->edges.count;
    }
    return &table->edges.items[*link - 1];
}

void edge_table_free(struct edge_table *table)
{
    array_free(&table->edges);
    array_free(&table->first);
    array_free(&table->unlisted);
    intern_free(&table->keys);
}
