/* One event's stacks, merged by function into a tree that is walked without ever being stored. */
#ifndef HOST_PROFILE_TREE_H
#define HOST_PROFILE_TREE_H

#include "host/profile/profile.h"

enum tree_direction {
    TREE_CALLEES, /* outermost functions at depth 0, as in a flame graph */
    TREE_CALLERS, /* sampled functions at depth 0 */
};

struct tree_options {
    uint32_t event;
    enum tree_direction direction;
    size_t max_depth; /* use only so many frames of each stack, from the leaf; 0 for all */
    bool by_name;     /* siblings by name; otherwise by falling cost, and then by name */

    /*
     * If set, replaces profile_stack_functions(): it may add frames, or return 0 to leave the stack
     * out.
     */
    size_t (*frames)(void *context, const struct profile_stack *stack, uint32_t *functions);

    /* Needed only if `frames` gives small ids of its own, which are not functions. */
    const char *(*name)(void *context, uint32_t id);
};

struct tree_node {
    uint32_t function;
    size_t depth;
    const uint32_t *path;        /* the functions from depth 0 to this one */
    struct profile_count total;  /* of the stacks that pass through the node */
    struct profile_count self;   /* of those that end at it */
    struct profile_count parent; /* the parent's total; at depth 0, the whole tree's */
};

/* Called for a node before its children. Returning false skips them. */
typedef bool tree_visitor(void *context, const struct tree_node *node);

/* Needs PROFILE_STACKS. */
void tree_walk(const struct profile *profile, const struct tree_options *options,
               tree_visitor *visit, void *context);

#endif
