/* Chooses each period: jitter, the frequency asked for, and room for the target and the link. */
#ifndef AGENT_PACE_H
#define AGENT_PACE_H

#include "agent/options.h"
#include "drivers/source.h"

enum {
    WEIGHT_ONE = 64
};

/* One event on one CPU. A tick is an overflow; a slow link keeps only some ticks as samples. */
struct pace {
    uint64_t period; /* the mean */
    uint64_t phase;  /* where in its period the last tick fell */
    uint32_t ticks_to_review;
    bool has_extra_work; /* a record is owed, or ticks are being thinned */
    bool owes_period;
    uint16_t reason; /* enum period_reason */
    uint32_t weight; /* ticks a sample, times WEIGHT_ONE */
    uint32_t credit;

    uint64_t asked_period;
    uint32_t frequency;
    uint32_t review_ticks;
    uint64_t reviewed_tsc, reviewed_busy;
};

/* What sampling costs one CPU, and how its ring fares. */
struct load {
    uint64_t random;
    uint64_t busy;    /* TSC ticks in the handler */
    uint64_t longest; /* in one NMI */
    uint64_t reviewed_tsc;
    uint32_t reviewed_head, reviewed_tail;
};

/* The period that a session starts with, within the counter's limits. */
uint64_t pace_first_period(const struct session_event *event, const struct source_counter *counter,
                           uint64_t tsc_hz);

void pace_begin(struct pace *pace, const struct session_event *event, uint64_t period);
void pace_review(struct pace *pace, const struct source_counter *counter, const struct load *load,
                 uint64_t tsc_hz, uint64_t now);

/* The weight that would let the link keep up, given the ring's positions. */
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
    load->random = load->random * UINT64_C(6364136223846793005) + 1;

    const uint64_t phase = (load->random >> 32) * pace->period >> 32;
    const int64_t wanted = (int64_t)(pace->period + phase - pace->phase);
    uint64_t interval =
        wanted < (int64_t)counter->min_period ? counter->min_period : (uint64_t)wanted;

    if (interval > counter->max_period)
        interval = counter->max_period;
    pace->phase += interval - pace->period;
    counter->next_period = interval;
}

#endif
