/*
 * Chooses each period. Time, cycles and instructions keep one period for a whole session, so that
 * a reader who counts each sample as one gets the right shares. It changes only to hold the
 * frequency of a rarer event, or to leave room for the target or for a slow link, and a period
 * record then says so.
 */
#ifndef AGENT_CORE_PACE_H
#define AGENT_CORE_PACE_H

#include "agent/core/options.h"
#include "drivers/source.h"

enum {
    WEIGHT_ONE = 64
};

/* One event on one CPU. A tick is an overflow; a slow link keeps only some ticks as samples. */
struct pace {
    uint64_t period; /* the mean */
    uint64_t spread; /* how much of each period a tick can fall in */
    int64_t rest;    /* of the period in which the last tick fell */
    uint32_t ticks_to_review;
    uint16_t owed_reason; /* enum period_reason, if a period record is owed; else 0 */
    uint32_t weight;      /* ticks a sample, times WEIGHT_ONE */
    uint32_t credit;

    uint64_t asked_period;
    uint32_t frequency; /* that the period follows; 0 if it is fixed */
    uint32_t review_ticks;
    uint64_t reviewed_tsc, reviewed_busy;
};

/* What sampling costs one CPU, and how its ring fares. */
struct load {
    uint32_t random;
    uint32_t longest; /* in one NMI */
    uint64_t busy;    /* clock ticks in the handler */
    uint64_t ticks;   /* of the first event, on a link that may be slow */
    uint64_t reviewed_tsc;
    uint32_t reviewed_head, reviewed_tail;
};

void load_begin(struct load *load, uint32_t seed, uint32_t cpu, uint32_t ring_head);

/* For a counter that its source has configured. It also chooses the first interval. */
void pace_begin(struct pace *pace, const struct session_event *event,
                struct source_counter *counter, struct load *load);
void pace_resume(struct pace *pace, const struct load *load, uint64_t now);

/* Due when `ticks_to_review` has run down. */
void pace_review(struct pace *pace, const struct source_counter *counter, const struct load *load,
                 uint64_t tsc_hz, uint64_t now);

/* Whether this tick is to be a sample. */
bool pace_keeps_tick(struct pace *pace);

/* Once a tick: the weight that would let the link keep up, given the ring's positions. */
uint32_t pace_link_weight(struct load *load, uint32_t weight, uint32_t head, uint32_t tail,
                          uint32_t ring_size, uint64_t tsc_hz, uint64_t now);
void pace_set_weight(struct pace *pace, uint32_t weight);

static inline uint64_t pace_sample_period(const struct pace *pace)
{
    return pace->period * pace->weight / WEIGHT_ONE;
}

/*
 * One tick falls at a random place in each period. That cannot lock on to a loop, as a fixed period
 * can, and is far less noisy than independent intervals.
 */
static inline void pace_choose_interval(struct pace *pace, struct source_counter *counter,
                                        struct load *load)
{
    load->random = load->random * 1664525 + 1;

    const int64_t rest = pace->rest, least = (int64_t)counter->min_period;
    const int64_t wanted = rest + (int64_t)(load->random * pace->spread >> 32);
    const int64_t interval = wanted < least ? least : wanted;

    counter->next_period = (uint64_t)interval;
    pace->rest = rest + (int64_t)pace->period - interval;
}

static inline void load_add(struct load *load, uint32_t spent)
{
    load->busy += spent;
    if (__builtin_expect(spent > load->longest, 0))
        load->longest = spent;
}

#endif
