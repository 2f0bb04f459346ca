#include "host/profile/counters.h"

#include <inttypes.h>
#include <stdio.h>

#include "host/log/fields.h"
#include "host/profile/bounds.h"

static uint32_t event_named(struct profile *profile, const char *name)
{
    static const char *const sources[] = {"unknown", "pmu", "timer"};
    const struct profile_state *state = profile->state;

    name = keep_text(profile, name);
    for (uint32_t event = 0; event < profile->event_count; event++) {
        if (profile->events[event].name == name)
            return event;
    }
    if (profile->event_count == PROFILE_MAX_EVENTS) {
        note_limit(profile, LIMIT_EVENTS);
        return PROFILE_NONE;
    }
    *PROFILE_ADD(profile, events, event_count) = (struct profile_event){
        .name = name,
        .source = sources[state->source],
        .emulated = state->emulated,
        .sampled = !current_log(profile)->from_agent,
    };
    return (uint32_t)profile->event_count - 1;
}

/* A counter that is declared by number and then by name leaves no event of the first behind. */
static void forget_stand_in_event(struct profile *profile, uint32_t counter)
{
    uint32_t event = profile->counters[counter].event;

    if (event + 1 != profile->event_count || profile->quality.recorded || profile->reading_count ||
        profile->thread_count_count)
        return;
    for (size_t other = profile->counter_count; other--;) {
        if (other != counter && profile->counters[other].event == event)
            return;
    }
    profile->event_count--;
}

static uint32_t declare_counter(struct profile *profile, uint32_t pmcid, const char *name)
{
    struct profile_state *state = profile->state;
    uint64_t number = map_get(&state->counter_by_pmcid, pmcid);

    if (!number && state->counter_by_pmcid.count == PROFILE_MAX_COUNTERS) {
        note_limit(profile, LIMIT_COUNTERS);
        return PROFILE_NONE;
    }
    if (number)
        forget_stand_in_event(profile, (uint32_t)number - 1);

    uint32_t event = event_named(profile, name);

    if (event == PROFILE_NONE)
        return (uint32_t)number - 1;
    if (!number) {
        *PROFILE_ADD(profile, counters, counter_count) =
            (struct profile_counter){.pmcid = pmcid, .log = (uint32_t)profile->log_count - 1};
        array_add(&state->counters);
        number = *map_slot(&state->counter_by_pmcid, pmcid) = profile->counter_count;
    }
    profile->counters[number - 1].event = event;
    if (profile->counters[number - 1].period && profile->events[event].unit == PROFILE_UNIT_SAMPLES)
        profile->events[event].unit = PROFILE_UNIT_EVENTS;
    return (uint32_t)number - 1;
}

uint32_t counter_of(struct profile *profile, uint32_t pmcid)
{
    uint64_t number = map_get(&profile->state->counter_by_pmcid, pmcid);
    char name[16];

    if (number)
        return (uint32_t)number - 1;
    snprintf(name, sizeof(name), "pmc-%" PRIx32, pmcid);
    return declare_counter(profile, pmcid, name);
}

void add_allocation(struct profile *profile, const struct pmclog_allocate *record)
{
    struct field_text name;
    bool by_number = record->header.type == PMCLOG_ALLOCATE;
    uint64_t known = by_number ? map_get(&profile->state->counter_by_pmcid, record->pmcid) : 0;
    uint32_t index =
        known ? (uint32_t)known - 1
              : declare_counter(profile, record->pmcid, record_event_name(&name, &record->header));

    profile->quality.malformed += index == PROFILE_NONE;
    if (index == PROFILE_NONE || !by_number)
        return;
    profile->counters[index].event_code = record->event;
    profile->counters[index].period = record->period;
    if (record->period)
        profile->events[profile->counters[index].event].unit = PROFILE_UNIT_EVENTS;
}
