#include "host/report/hot_path.h"

#include "host/profile/tree.h"

struct search {
    struct selection selection;
    hot_path path;
    uint64_t last_self_cost;
};

/* Siblings come costliest first, so only the first node seen at each depth can be on the path. */
static bool follow(void *context, const struct tree_node *node)
{
    struct search *search = context;

    if (node->depth != search->path.count || node->total.cost < search->last_self_cost)
        return false;
    array_push(&search->path, (struct hot_step){node->function, node->total.cost});
    search->last_self_cost = node->self.cost;
    return true;
}

hot_path hot_path_find(const struct selection *selection)
{
    struct search search = {.selection = *selection};
    struct tree_options options = {.event = selection->event, .frames = selection_frames};

    tree_walk(selection->profile, &options, follow, &search);
    return search.path;
}
