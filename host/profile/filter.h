/* Chooses samples. `filter`, `report`, `top` and `pmcstat` all use it, through the profile. */
#ifndef HOST_PROFILE_FILTER_H
#define HOST_PROFILE_FILTER_H

#include "host/profile/model.h"
#include "host/util/error.h"

struct sample_filter;

/* Fails with EX_USAGE if a list is malformed. */
bool filter_check(const struct filter_choice *choice, struct error *error);

/* NULL if the choice keeps every sample. */
struct sample_filter *filter_new(const struct filter_choice *choice);
void filter_free(struct sample_filter *filter);

bool filter_keeps(const struct sample_filter *filter, const struct profile *profile,
                  const struct profile_sample *sample);

/* Whether the CPU lists alone let samples of this CPU pass. */
bool filter_keeps_cpu(const struct sample_filter *filter, uint32_t cpu);

#endif
