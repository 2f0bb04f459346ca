#include "host/report/comparison.h"

static const double NOISE_DEVIATIONS = 3;

bool change_is_noise(const struct change *change)
{
    return change_size(change) * change_size(change) <=
           NOISE_DEVIATIONS * NOISE_DEVIATIONS * change->variance;
}

/* Offsets and the suffixes of a compiler's clones do not survive a rebuild. */
static char *lasting_name(const struct profile *profile, uint32_t id)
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
    return name;
}

static struct change *change_of(struct comparison *comparison, const struct profile *profile,
                                uint32_t id)
{
    char *name = lasting_name(profile, id);
    uint32_t index = intern_string(&comparison->names, name);
    struct change *change = array_slot(&comparison->changes, index);

    change->name = intern_text(&comparison->names, index);
    change->image = function_image_name(profile, id);
    free(name);
    return change;
}

static int by_growth(const void *left_item, const void *right_item)
{
    const struct change *left = left_item, *right = right_item;
    int order = COMPARE(change_size(right), change_size(left));

    return order ? order : strcmp(left->name, right->name);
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
    array_sort(&comparison->changes, by_growth);
    for (uint32_t place = 0; place < comparison->changes.count; place++)
        *array_slot(&comparison->places,
                    intern_string(&comparison->names, comparison->changes.items[place].name)) =
            place;
}

const struct change *comparison_find(const struct comparison *comparison, uint32_t function)
{
    static const struct change none = {.name = "", .image = ""};
    char *name = lasting_name(comparison->sides[1].profile, function);
    uint32_t id = intern_find(&comparison->names, name, strlen(name));

    free(name);
    return id == INTERN_ABSENT ? &none : &comparison->changes.items[comparison->places.items[id]];
}

void comparison_free(struct comparison *comparison)
{
    array_free(&comparison->changes);
    array_free(&comparison->places);
    intern_free(&comparison->names);
}
