/* Which samples a profile is to keep. All zeros keeps every one. */
#ifndef HOST_PROFILE_FILTER_CHOICE_H
#define HOST_PROFILE_FILTER_CHOICE_H

#include <stdbool.h>
#include <stddef.h>

struct profile;
struct profile_sample;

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

typedef bool filter_test(void *context, const struct profile *profile,
                         const struct profile_sample *sample);

struct filter_choice {
    /* Lists with commas. A sample matches if it matches one item of each kind that has any. */
    struct filter_lists {
        const char *const *lists;
        size_t count;
    } kinds[FILTER_KINDS];
    bool inverted; /* keep exactly the samples that do not match */

    filter_test *test; /* a further one that kept samples must pass, or NULL */
    void *context;
};

#endif
