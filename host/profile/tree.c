/*
 * The stacks that share a node are one range of an array. Visiting the node partitions that range
 * by the next frame, so the work stays in the cache and no node outlives its visit.
 */
#include "host/profile/tree.h"

#include "host/util/array.h"

enum {
    INSERTION_SORT_LIMIT = 16
};

struct path {
    struct profile_count count;
    size_t first; /* in walk.frames */
    uint32_t length;
    uint32_t group; /* while its range is being partitioned */
};

/* The paths that go on to one child. */
struct group {
    struct profile_count total, self;
    uint32_t function;
    uint32_t rank;
    uint32_t first, count; /* of the paths that go beyond the child */
};

struct walk {
    const struct profile *profile;
    const struct tree_options *options;
    tree_visitor *visit;
    void *context;

    ARRAY(uint32_t) frames;
    ARRAY(struct path) paths;
    struct path *spare_paths;
    ARRAY(struct group) groups; /* the siblings of each node on the way down */
    ARRAY(uint32_t) group_of;   /* by function: its group plus 1, during a partition */
    uint32_t *rank_of;          /* by function: its place in the order of names */
};

static void add_path(struct walk *walk, const struct profile_stack *stack)
{
    const struct tree_options *options = walk->options;

    array_reserve(&walk->frames, walk->frames.count + 2 * PROFILE_MAX_FRAMES);
    uint32_t *frames = walk->frames.items + walk->frames.count;
    size_t length = options->frames ? options->frames(walk->context, stack, frames)
                                    : profile_stack_functions(walk->profile, stack, frames);
    if (options->max_depth)
        length = MIN(length, options->max_depth);
    if (!length)
        return;

    for (size_t i = 0; options->direction == TREE_CALLEES && i < length / 2; i++) {
        uint32_t inner = frames[i];

        frames[i] = frames[length - 1 - i];
        frames[length - 1 - i] = inner;
    }
    array_push(&walk->paths, (struct path){stack->count, walk->frames.count, (uint32_t)length, 0});
    walk->frames.count += length;
}

static const char *name_of(const struct walk *walk, uint32_t id)
{
    return walk->options->name ? walk->options->name(walk->context, id)
                               : walk->profile->functions[id].name;
}

struct named_id {
    const char *name;
    uint32_t id;
};

static int compare_names(const void *left_item, const void *right_item)
{
    const struct named_id *left = left_item, *right = right_item;
    int order = strcmp(left->name, right->name);

    return order ? order : COMPARE(left->id, right->id);
}

/* Ties are common, so names are compared once here and never again. */
static void rank_names(struct walk *walk)
{
    ARRAY(struct named_id) names = {0};
    uint32_t highest = 0;

    array_each (frame, &walk->frames)
        highest = MAX(highest, *frame);
    array_extend(&walk->group_of, (size_t)highest + 1);
    for (size_t id = 0; id <= highest; id++)
        array_push(&names, (struct named_id){name_of(walk, (uint32_t)id), (uint32_t)id});
    array_sort(&names, compare_names);

    walk->rank_of = xmalloc(names.count * sizeof(*walk->rank_of));
    for (size_t rank = 0; rank < names.count; rank++)
        walk->rank_of[names.items[rank].id] = (uint32_t)rank;
    array_free(&names);
}

static inline int compare_groups(const void *left_item, const void *right_item, void *by_name)
{
    const struct group *left = left_item, *right = right_item;

    if (!*(const bool *)by_name && left->total.cost != right->total.cost)
        return COMPARE(right->total.cost, left->total.cost);
    return COMPARE(left->rank, right->rank);
}

static void sort_groups(struct group *groups, size_t count, bool by_name)
{
    if (count > INSERTION_SORT_LIMIT) {
        qsort_r(groups, count, sizeof(*groups), compare_groups, &by_name);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        struct group moved = groups[i];
        size_t at = i;

        for (; at && compare_groups(&moved, &groups[at - 1], &by_name) < 0; at--)
            groups[at] = groups[at - 1];
        groups[at] = moved;
    }
}

/* Appends a group for each function that the paths have at `depth`. */
static void count_groups(struct walk *walk, struct path *paths, size_t count, size_t depth)
{
    for (struct path *path = paths; path < paths + count; path++) {
        uint32_t function = walk->frames.items[path->first + depth];
        uint32_t *known = &walk->group_of.items[function];

        if (!*known) {
            array_push(&walk->groups,
                       (struct group){.function = function, .rank = walk->rank_of[function]});
            *known = (uint32_t)walk->groups.count;
        }
        path->group = *known - 1;

        struct group *group = &walk->groups.items[path->group];
        count_add(&group->total, path->count);
        if (path->length == depth + 1)
            count_add(&group->self, path->count);
        else
            group->count++;
    }
}

/* Puts the paths of each new group together, and drops those that end at `depth`. */
static void partition(struct walk *walk, uint32_t first, uint32_t count, size_t depth)
{
    struct path *paths = walk->paths.items + first;
    size_t base = walk->groups.count;
    uint32_t end = first;

    count_groups(walk, paths, count, depth);
    struct group *groups = walk->groups.items;
    for (size_t i = base; i < walk->groups.count; i++) {
        walk->group_of.items[groups[i].function] = 0;
        end += groups[i].count;
        groups[i].first = end;
    }
    if (groups[base].count == count) {
        groups[base].first = first;
        return;
    }
    for (const struct path *path = paths; path < paths + count; path++) {
        if (path->length > depth + 1)
            walk->spare_paths[--groups[path->group].first - first] = *path;
    }
    memcpy(paths, walk->spare_paths, (end - first) * sizeof(*paths));
    sort_groups(groups + base, walk->groups.count - base, walk->options->by_name);
}

/* Most nodes lie on a stretch that only one path takes. */
static void visit_lone_path(struct walk *walk, const struct path *path, struct tree_node node)
{
    node.path = walk->frames.items + path->first;
    node.total = path->count;
    node.self = (struct profile_count){0};
    for (; node.depth < path->length; node.depth++) {
        node.function = node.path[node.depth];
        if (node.depth + 1 == path->length)
            node.self = path->count;
        if (!walk->visit(walk->context, &node))
            return;
        node.parent = path->count;
    }
}

/* `trail` holds the functions above `depth`. */
static void visit_children(struct walk *walk, const struct group *parent, uint32_t *trail,
                           size_t depth)
{
    struct tree_node node = {.depth = depth, .path = trail, .parent = parent->total};
    size_t base = walk->groups.count;

    if (parent->count == 1) {
        visit_lone_path(walk, &walk->paths.items[parent->first], node);
        return;
    }
    partition(walk, parent->first, parent->count, depth);
    for (size_t i = base; i < walk->groups.count; i++) {
        struct group child = walk->groups.items[i];

        node.function = trail[depth] = child.function;
        node.total = child.total;
        node.self = child.self;
        if (walk->visit(walk->context, &node) && child.count)
            visit_children(walk, &child, trail, depth + 1);
    }
    walk->groups.count = base;
}

void tree_walk(const struct profile *profile, const struct tree_options *options,
               tree_visitor *visit, void *context)
{
    struct walk walk = {.profile = profile, .options = options, .visit = visit, .context = context};
    struct group root = {0};
    uint32_t trail[2 * PROFILE_MAX_FRAMES];

    for (size_t id = 0; id < profile->stack_count; id++) {
        if (profile->stacks[id]->event == options->event)
            add_path(&walk, profile->stacks[id]);
    }
    array_each (path, &walk.paths)
        count_add(&root.total, path->count);
    root.count = (uint32_t)walk.paths.count;

    if (root.count) {
        rank_names(&walk);
        walk.spare_paths = xmalloc(root.count * sizeof(*walk.spare_paths));
        visit_children(&walk, &root, trail, 0);
    }
    array_free(&walk.frames);
    array_free(&walk.paths);
    array_free(&walk.groups);
    array_free(&walk.group_of);
    free(walk.spare_paths);
    free(walk.rank_of);
}
