#include "host/profile/filter.h"

#include <math.h>

#include "host/util/array.h"

struct item {
    char *text;
    double low, high;
};

struct sample_filter {
    ARRAY(struct item) items[FILTER_KINDS];
    struct filter_choice choice;
};

void filter_free(struct sample_filter *filter)
{
    for (int kind = 0; filter && kind < FILTER_KINDS; kind++) {
        array_each (item, &filter->items[kind])
            free(item->text);
        array_free(&filter->items[kind]);
    }
    free(filter);
}

static bool is_numeric(enum filter_kind kind)
{
    return kind == FILTER_TID || kind == FILTER_PID || kind == FILTER_CPU || kind == FILTER_TIME;
}

static bool parse_range(struct item *item, enum filter_kind kind)
{
    char *rest = item->text;

    item->low = -INFINITY;
    item->high = INFINITY;
    if (kind == FILTER_CPU && strcmp(rest, "*") == 0)
        return true;
    if (*rest != '-' || kind == FILTER_PID)
        item->low = strtod(rest, &rest);
    if (*rest != '-' || kind == FILTER_PID || kind == FILTER_TID)
        item->high = item->low;
    else if (*++rest)
        item->high = strtod(rest, &rest);
    if (kind == FILTER_TIME)
        return !*rest && item->low < item->high;
    return !*rest && isfinite(item->low) && isfinite(item->high) && item->low <= item->high &&
           item->low == floor(item->low);
}

static void add_list(struct sample_filter *filter, enum filter_kind kind, const char *list,
                     struct error *error)
{
    const char *separators = is_numeric(kind) ? ", \t" : ",";
    size_t before = filter->items[kind].count;

    for (const char *rest = list; *(rest += strspn(rest, separators));
         rest += strcspn(rest, separators)) {
        struct item *item = array_add(&filter->items[kind]);

        item->text = xstrndup(rest, strcspn(rest, separators));
        if (is_numeric(kind) && !parse_range(item, kind))
            error_set(error, EX_USAGE, "'%s' is not %s", item->text,
                      kind == FILTER_TIME ? "FROM-TO in seconds" : "a whole number");
    }

    /* An event's own spelling may hold commas. */
    if (kind == FILTER_EVENT)
        array_add(&filter->items[kind])->text = xstrdup(list);
    if (filter->items[kind].count == before)
        error_set(error, EX_USAGE, "'%s' is an empty list", list);
}

static struct sample_filter *parse_choice(const struct filter_choice *choice, struct error *error)
{
    struct sample_filter *filter = xcalloc(1, sizeof(*filter));
    bool chooses = choice->test || choice->inverted;

    filter->choice = *choice;
    for (enum filter_kind kind = 0; kind < FILTER_KINDS; kind++) {
        for (size_t i = 0; i < choice->kinds[kind].count; i++)
            add_list(filter, kind, choice->kinds[kind].lists[i], error);
        chooses |= choice->kinds[kind].count != 0;
    }
    if (chooses)
        return filter;
    filter_free(filter);
    return NULL;
}

bool filter_check(const struct filter_choice *choice, struct error *error)
{
    filter_free(parse_choice(choice, error));
    return !error->status;
}

struct sample_filter *filter_new(const struct filter_choice *choice)
{
    return parse_choice(choice, &(struct error){0});
}

static double seconds_of(const struct profile *profile, const struct profile_sample *sample)
{
    const struct profile_log *log = &profile->logs[sample->log];

    if (log->tsc_hz)
        return (double)(int64_t)(sample->tsc - log->first_tsc) / (double)log->tsc_hz;
    error_set(profile->options.error, EX_DATAERR,
              "%s: has no calibrated clock, so it cannot be filtered by time", log->name);
    return NAN;
}

static bool matches(const struct item *item, enum filter_kind kind, const struct profile *profile,
                    const struct profile_sample *sample)
{
    const struct profile_thread *thread = &profile->threads[sample->thread];
    uint32_t image = profile->locations[sample->locations[0]].image;
    double value;

    switch (kind) {
    case FILTER_THREAD_NAME:
        return thread->name && strstr(thread->name, item->text);
    case FILTER_PROCESS_NAME:
        return thread->process_name && strstr(thread->process_name, item->text);
    case FILTER_EVENT:
        return strcasecmp(profile->events[sample->event].name, item->text) == 0;
    case FILTER_IMAGE:
        return image != PROFILE_NONE && strcasestr(profile->images[image].name, item->text);
    case FILTER_TIME:
        value = seconds_of(profile, sample);
        return value >= item->low && value < item->high;
    default:
        value = kind == FILTER_TID   ? (double)thread->tid
                : kind == FILTER_PID ? (double)thread->pid
                                     : (double)sample->cpu;
        return value >= item->low && value <= item->high;
    }
}

bool filter_keeps(const struct sample_filter *filter, const struct profile *profile,
                  const struct profile_sample *sample)
{
    const struct filter_choice *choice = &filter->choice;
    bool found = true;

    for (enum filter_kind kind = 0; found && kind < FILTER_KINDS; kind++) {
        found = !filter->items[kind].count;
        array_each (item, &filter->items[kind])
            found = found || matches(item, kind, profile, sample);
    }
    return found != choice->inverted &&
           (!choice->test || choice->test(choice->context, profile, sample));
}

bool filter_keeps_cpu(const struct sample_filter *filter, uint32_t cpu)
{
    bool found = !filter->items[FILTER_CPU].count;

    array_each (item, &filter->items[FILTER_CPU])
        found |= cpu >= item->low && cpu <= item->high;
    return found;
}
