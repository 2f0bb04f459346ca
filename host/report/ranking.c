#include "host/report/ranking.h"

/* Until the lists are sorted, the images' one starts with a slot for each pseudo function. */
enum {
    PSEUDO_IMAGE_COUNT = PROFILE_HALTED + 1
};

static inline void charge(struct ranked *entry, uint32_t function,
                          const struct profile_stack *stack, bool is_leaf)
{
    if (entry->last_stack == stack->id + 1)
        return;
    entry->last_stack = stack->id + 1;
    entry->function = function;
    count_add(&entry->total, stack->count);
    if (is_leaf) {
        double cost = (double)stack->count.cost;

        count_add(&entry->self, stack->count);
        entry->self_variance += cost * cost / (double)stack->count.samples;
    }
}

static int by_falling_cost(const void *left_item, const void *right_item)
{
    const struct ranked *left = left_item;
    const struct ranked *right = right_item;

    if (left->self.cost != right->self.cost)
        return COMPARE(right->self.cost, left->self.cost);
    if (left->total.cost != right->total.cost)
        return COMPARE(right->total.cost, left->total.cost);

    int order = strcmp(left->name, right->name);
    return order ? order : COMPARE(left->function, right->function);
}

static void finish_list(ranked_list *list, const struct profile *profile, bool of_images)
{
    size_t kept = 0;

    array_each (entry, list) {
        if (!entry->total.samples || entry->function == PROFILE_CUT)
            continue;

        const struct profile_function *function = &profile->functions[entry->function];
        entry->name = of_images && function->image != PROFILE_NONE
                          ? profile->images[function->image].name
                          : function->name;
        list->items[kept++] = *entry;
    }
    list->count = kept;
    array_sort(list, by_falling_cost);
}

void ranking_build(struct ranking *ranking, const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    uint32_t functions[PROFILE_MAX_FRAMES];

    *ranking = (struct ranking){0};
    array_extend(&ranking->images, PSEUDO_IMAGE_COUNT + profile->image_count);
    for (size_t i = 0; i < profile->stack_count; i++) {
        const struct profile_stack *stack = profile->stacks[i];
        size_t depth = selection_functions(selection, stack, functions);

        if (depth)
            count_add(&ranking->total, stack->count);
        for (size_t level = 0; level < depth; level++) {
            uint32_t function = functions[level];
            uint32_t image = profile->functions[function].image;
            uint32_t slot = image == PROFILE_NONE ? function : PSEUDO_IMAGE_COUNT + image;

            charge(array_slot(&ranking->functions, function), function, stack, level == 0);
            charge(array_slot(&ranking->images, slot), function, stack, level == 0);
        }
    }
    finish_list(&ranking->functions, profile, false);
    finish_list(&ranking->images, profile, true);
}

void ranking_free(struct ranking *ranking)
{
    array_free(&ranking->functions);
    array_free(&ranking->images);
}
