#include "host/profile/evening.h"

#include <sys/stat.h>

#include "host/log/reader.h"
#include "host/profile/profile.h"
#include "host/util/diag.h"
#include "host/util/intern.h"
#include "host/util/output.h"

/* A log grows to so many times its samples at most. */
enum {
    MOST_GROWTH = 2
};

struct counter_costs {
    struct profile_count total;
    uint64_t least, unit;
    uint64_t running_sum;
};

struct evening {
    ARRAY(struct counter_costs) counters;
    struct intern stacks;    /* each is its counter and then its addresses, as uint64_t */
    ARRAY(uint64_t) credits; /* by stack: cost that no callchain record stands for yet */

    struct output *out; /* NULL in the first pass, which only sums the costs */
    struct profile *profile;
    bool is_written; /* the current record */
};

static uint64_t *credit_of(struct evening *evening, const struct profile_sample *sample)
{
    const struct pmclog_callchain *record = sample->record;
    uint64_t key[1 + PROFILE_MAX_DEPTH];

    key[0] = sample->counter;
    memcpy(key + 1, record + 1, sample->depth * sizeof(*key));
    return array_slot(&evening->credits,
                      intern_bytes(&evening->stacks, key, (1U + sample->depth) * sizeof(*key)));
}

static void sum_costs(struct evening *evening, const struct profile_sample *sample)
{
    struct counter_costs *counter = array_slot(&evening->counters, sample->counter);

    counter->least = counter->least ? MIN(counter->least, sample->cost) : sample->cost;
    count_add(&counter->total, (struct profile_count){1, sample->cost});
    *credit_of(evening, sample) += sample->cost;
}

static int by_addresses(const void *left_id, const void *right_id, void *context)
{
    const struct intern *stacks = context;
    const struct intern_item *left = &stacks->items[*(const uint32_t *)left_id],
                             *right = &stacks->items[*(const uint32_t *)right_id];
    const uint64_t *left_words = left->bytes, *right_words = right->bytes;

    for (size_t i = 0; i < MIN(left->size, right->size) / sizeof(uint64_t); i++) {
        if (left_words[i] != right_words[i])
            return COMPARE(left_words[i], right_words[i]);
    }
    return COMPARE(left->size, right->size);
}

/*
 * Each stack starts with what the stacks at lower addresses leave over. A function's stacks are
 * neighbours in that order, so its count is off by less than one, however many it has.
 */
static void share_out_remainders(struct evening *evening)
{
    ARRAY(uint32_t) order = {0};

    array_each (counter, &evening->counters) {
        const uint64_t mean = counter->total.cost / MAX(counter->total.samples, 1U);

        counter->unit = MAX(counter->least, mean / MOST_GROWTH + 1);
        counter->running_sum = counter->unit / 2;
    }
    array_reserve(&order, 1);
    for (uint32_t id = 0; id < evening->stacks.count; id++)
        array_push(&order, id);
    qsort_r(order.items, order.count, sizeof(*order.items), by_addresses, &evening->stacks);
    array_each (id, &order) {
        const uint64_t *key = evening->stacks.items[*id].bytes;
        struct counter_costs *counter = &evening->counters.items[key[0]];
        const uint64_t cost = evening->credits.items[*id];

        evening->credits.items[*id] = counter->running_sum % counter->unit;
        counter->running_sum += cost;
    }
    array_free(&order);
}

static void write_sample(struct evening *evening, const struct profile_sample *sample)
{
    const struct pmclog_header *record = sample->record;
    const size_t payload = record->length - sizeof(*record);
    const uint64_t unit = MAX(array_slot(&evening->counters, sample->counter)->unit, 1U);
    uint64_t *credit = credit_of(evening, sample);
    const uint64_t count = (*credit + sample->cost) / unit;

    *credit = (*credit + sample->cost) % unit;
    evening->is_written = true;
    if (!count && payload <= EXTENSION_MAX_PAYLOAD) {
        extension_write(output_claim(evening->out, extension_length(payload)),
                        EXTENSION_HIDDEN_SAMPLE, record + 1, payload, record->tsc);
        return;
    }
    output_bytes(evening->out, record, record->length);
    for (uint64_t made = 1; made < count; made++) {
        struct pmclog_callchain *copy =
            memcpy(output_claim(evening->out, record->length), record, record->length);

        copy->cpuflags |= PMCLOG_SAMPLE_COPY;
    }
}

static void take_sample(void *context, const struct profile_sample *sample)
{
    struct evening *evening = context;

    if (evening->profile->logs[sample->log].from_agent)
        (evening->out ? write_sample : sum_costs)(evening, sample);
}

/* The others would have the profile look for symbol files, or repeat the agent's messages. */
static bool bears_on_costs(const struct pmclog_header *record)
{
    return record->type == PMCLOG_CALLCHAIN || record->type == PMCLOG_INITIALIZE ||
           record->type == PMCLOG_ALLOCATE_NAMED ||
           extension_payload(record, EXTENSION_WRITER, 0) ||
           extension_payload(record, EXTENSION_EVENT, 0) ||
           extension_payload(record, EXTENSION_PERIOD, 0);
}

static bool make_pass(struct evening *evening, const char *path, struct error *error)
{
    struct log_reader *reader = log_open(path, 0, error);

    if (!reader)
        return false;
    evening->profile = profile_new(&(struct profile_options){.quiet = true});
    profile_on_sample(evening->profile, take_sample, evening);
    profile_begin_log(evening->profile, path);
    for (const struct pmclog_header *record; (record = log_next(reader));) {
        evening->is_written = false;
        if (bears_on_costs(record))
            profile_add_record(evening->profile, record);
        if (evening->out && !evening->is_written)
            output_bytes(evening->out, record, record->length);
    }
    profile_free(evening->profile);
    return !log_close(reader) || error_set(error, EX_DATAERR, "%s: is damaged", path);
}

static bool rewrite(const char *path, struct error *error)
{
    struct evening evening = {0};
    struct output out;

    if (make_pass(&evening, path, error) && output_open(&out, path, NULL, error)) {
        share_out_remainders(&evening);
        evening.out = &out;
        if (!output_displaces(&out))
            error_set(error, EX_CANTCREAT, "%s: cannot be replaced in one step", path);
        (!error->status && make_pass(&evening, path, error) ? output_close : output_discard)(&out);
    }
    array_free(&evening.counters);
    array_free(&evening.credits);
    intern_free(&evening.stacks);
    return !error->status;
}

void even_out_log(const struct profile *profile, const char *path)
{
    struct error error = {0};
    struct stat status;

    if (!profile->quality.is_uneven || strcmp(path, "/dev/null") == 0)
        return;
    if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        error_set(&error, EX_CANTCREAT, "%s: is not a file",
                  *path == '-' && !path[1] ? "standard output" : path);
    if (error.status || !rewrite(path, &error))
        diag_warn(
            "%s, so the log is as it was taken. Its period changes, which pmckit weighs and stock "
            "pmcstat does not: give that a file made by pmckit filter",
            error.text);
}
