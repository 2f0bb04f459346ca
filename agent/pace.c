#include "agent/pace.h"

#include "drivers/timer/timer.h"

enum {
    FIRST_REVIEW_TICKS = 8,
    REVIEW_TICKS = 128,
    RARE_EVENT_FIRST_PERIOD = 1000,
    MOST_WEIGHT = 4096 * WEIGHT_ONE,
    LINK_REVIEWS_PER_SECOND = 5,
};

static uint64_t clamp(uint64_t value, uint64_t least, uint64_t most)
{
    return value < least ? least : value > most ? most : value;
}

/* A first period that is too short is mended within a few ticks; one too long takes long. */
uint64_t pace_first_period(const struct session_event *event, const struct source_counter *counter,
                           uint64_t tsc_hz)
{
    uint64_t period = event->period;

    if (!period && event->spec.kind == EVENT_TIME)
        period = NANOSECONDS / event->frequency;
    else if (!period && event->spec.kind <= EVENT_INSTRUCTIONS)
        period = tsc_hz / event->frequency / 32;
    else if (!period)
        period = RARE_EVENT_FIRST_PERIOD;
    return clamp(period, counter->min_period, counter->max_period);
}

void pace_begin(struct pace *pace, const struct session_event *event, uint64_t period)
{
    *pace = (struct pace){
        .period = period,
        .phase = period / 2,
        .weight = WEIGHT_ONE,
        .asked_period = period,
        .frequency = event->period || event->spec.kind == EVENT_TIME ? 0 : event->frequency,
        .ticks_to_review = FIRST_REVIEW_TICKS,
        .review_ticks = FIRST_REVIEW_TICKS,
    };
}

static void announce(struct pace *pace, enum period_reason reason)
{
    pace->reason = (uint16_t)reason;
    pace->owes_period = pace->has_extra_work = true;
}

static bool differs_much(uint64_t left, uint64_t right)
{
    return left > right + right / 8 || right > left + left / 8;
}

void pace_review(struct pace *pace, const struct source_counter *counter, const struct load *load,
                 uint64_t tsc_hz, uint64_t now)
{
    const uint64_t busy = load->busy - pace->reviewed_busy, elapsed = now - pace->reviewed_tsc;
    const uint64_t left = elapsed > busy ? elapsed - busy : 1;
    const bool is_first = pace->review_ticks == FIRST_REVIEW_TICKS;
    enum period_reason reason = pace->frequency ? PERIOD_FREQUENCY : PERIOD_RESTORED;

    if (pace->frequency) {
        const uint64_t per_tick = left / pace->review_ticks + 1, wanted = tsc_hz / pace->frequency;
        const uint64_t ratio = clamp((wanted << 10) / per_tick, 16, 1 << 20);

        pace->asked_period =
            clamp(pace->period * ratio >> 10, counter->min_period, counter->max_period);
    }

    /* The handler may have half of the CPU. The first ticks pay for a cold unwinder. */
    uint64_t period = pace->asked_period;

    if (!is_first && busy > left && period < 2 * pace->period) {
        period = clamp(2 * pace->period, 0, counter->max_period);
        reason = PERIOD_THROTTLED;
    } else if (period < pace->period && !is_first) {
        const uint64_t affordable = pace->period * (3 * busy * 256 / (2 * left)) / 256;

        period = clamp(affordable, period, pace->period);
    }
    if (period != pace->period && (differs_much(period, pace->period) ||
                                   (!pace->frequency && period == pace->asked_period))) {
        pace->period = period;
        pace->phase = period / 2;
        announce(pace, reason);
    }
    pace->ticks_to_review = pace->review_ticks = REVIEW_TICKS;
    pace->reviewed_tsc = now;
    pace->reviewed_busy = load->busy;
}

/* Aims to keep the ring a quarter full: the line then never idles, and bursts still fit. */
uint32_t pace_link_weight(struct load *load, uint32_t weight, uint32_t head, uint32_t tail,
                          uint32_t ring_size, uint64_t tsc_hz, uint64_t now)
{
    const int64_t written = head - load->reviewed_head, read = tail - load->reviewed_tail;
    const int64_t unread = head - tail, aim = ring_size / 4;

    if (written < ring_size / 8 && now - load->reviewed_tsc < tsc_hz / LINK_REVIEWS_PER_SECOND)
        return weight;
    load->reviewed_tsc = now;
    load->reviewed_head = head;
    load->reviewed_tail = tail;
    if (weight == WEIGHT_ONE && unread < aim)
        return weight;

    const int64_t allowed = read + (aim - unread) / 4;
    const uint64_t fitting = allowed > 0 ? (uint64_t)(weight * written / allowed) : MOST_WEIGHT;
    const uint64_t chosen = clamp(clamp(fitting, weight / 2, weight * 4), WEIGHT_ONE, MOST_WEIGHT);

    return chosen == WEIGHT_ONE || differs_much(chosen, weight) ? (uint32_t)chosen : weight;
}

void pace_set_weight(struct pace *pace, uint32_t weight)
{
    if (weight == pace->weight)
        return;
    pace->weight = weight; /* the credit stays, or each change would lose part of a sample */
    announce(pace, weight == WEIGHT_ONE ? PERIOD_RESTORED : PERIOD_LINK);
}
