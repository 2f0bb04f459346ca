/* Chooses samples. `filter`, `report`, `top` and `pmcstat` all use it, through the profile. */
#ifndef HOST_PROFILE_FILTER_H
#define HOST_PROFILE_FILTER_H

#include <stdbool.h>
#include <stdint.h>

struct profile;
struct profile_sample;
struct sample_filter;

enum filter_kind {
    FILTER_THREAD_NAME,  /* part of the name */
    FILTER_PROCESS_NAME, /* part of the name */
    FILTER_TID,
    FILTER_PID,
    FILTER_EVENT, /* the whole name */
    FILTER_CPU,   /* N, N-M or "*" */
    FILTER_IMAGE, /* part of the name of the image that holds the sampled PC */
    FILTER_TIME,  /* FROM-TO in seconds since the log began; either may be left out */
    FILTER_KINDS,
};

struct sample_filter *filter_new(void);
void filter_free(struct sample_filter *filter);

/*
 * Adds a comma-separated list. A sample must match one item of each kind that has any.
 * Returns false, after a message, if an item is malformed.
 */
bool filter_add(struct sample_filter *filter, enum filter_kind kind, const char *list);

/* Drops the samples that match any item, instead of keeping those that match. */
void filter_invert(struct sample_filter *filter);

typedef bool filter_test(void *context, const struct profile *profile,
                         const struct profile_sample *sample);

/* A further test that samples must pass. */
void filter_set_test(struct sample_filter *filter, filter_test *test, void *context);

/* Whether the CPU lists alone let samples of this CPU pass. */
bool filter_keeps_cpu(const struct sample_filter *filter, uint32_t cpu);

bool filter_keeps(struct sample_filter *filter, const struct profile *profile,
                  const struct profile_sample *sample);

#endif
