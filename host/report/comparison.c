#include "host/report/comparison.h"

static const double NOISE_DEVIATIONS = 3;

bool change_is_noise(const struct change *change)
{
    return change_size(change) * change_size(change) <=
           NOISE_DEVIATIONS * NOISE_DEVIATIONS * change->variance;
}

/* Offsets and the suffixes of a compiler's clones do not survive a rebuild. */
static struct change *change_of(struct comparison *comparison, const struct profile *profile,
                                uint32_t id)
{
    static const char *const suffixes[] = {".constprop.", ".isra.", ".part.",  ".cold",
                                           ".lto_priv.",  ".llvm.", " [clone "};
    const struct profile_function *function = &profile->functions[id];
    char *name = function->kind == PROFILE_FUNCTION_NAMELESS
                     ? xasprintf("[no symbol in %s]", function_image_name(profile, id))
                     : xstrdup(function->name);

    for (size_t i = ARRAY_SIZE(suffixes); i--;) {
        char *suffix = strstr(name, suffixes[i]);

        if (suffix && suffix != name)
            *suffix = '\0';
    }

    uint32_t index = intern_string(&comparison->names, name);
    struct change *change = array_slot(&comparison->changes, index);

    change->name = intern_text(&comparison->names, index);
    change->image = function_image_name(profile, id);
    free(name);
    return change;
}

void comparison_build(struct comparison *comparison, struct selection base, struct selection new)
{
    *comparison =
        (struct comparison){.sides = {base, new}, .total = {.name = "total", .image = ""}};
    for (int side = 0; side < 2; side++) {
        struct ranking ranking;

        ranking_build(&ranking, &comparison->sides[side]);
        array_each (entry, &ranking.functions) {
            struct change *change =
                change_of(comparison, comparison->sides[side].profile, entry->function);

            change->costs[side] += (double)entry->self.cost;
            change->variance += entry->self_variance;
            comparison->total.variance += entry->self_variance;
        }
        comparison->total.costs[side] = (double)ranking.total.cost;
        ranking_free(&ranking);
    }
}

const struct change *comparison_find(struct comparison *comparison, uint32_t function)
{
    return change_of(comparison, comparison->sides[1].profile, function);
}

static int by_growth(const void *left_item, const void *right_item)
{
    const struct change *left = left_item, *right = right_item;
    int order = COMPARE(change_size(right), change_size(left));

    return order ? order : strcmp(left->name, right->name);
}

void comparison_sort(struct comparison *comparison)
{
    array_sort(&comparison->changes, by_growth);
}

void comparison_free(struct comparison *comparison)
{
    array_free(&comparison->changes);
    intern_free(&comparison->names);
}
