#include "host/report/edges.h"

struct edge *edge_find(struct edge_table *table, struct edge_key key)
{
    uint32_t id = intern_bytes(&table->keys, &key, sizeof(key));

    if (id == table->edges.count)
        array_add(&table->edges)->key = key;
    if (key.location != PROFILE_NONE)
        *array_slot(&table->latest, key.location) = id + 1;
    return &table->edges.items[id];
}

void edge_table_free(struct edge_table *table)
{
    array_free(&table->edges);
    array_free(&table->latest);
    intern_free(&table->keys);
}
