#include "agent/core/pace.h"

enum {
    FIRST_REVIEW_TICKS = 8,
    REVIEW_TICKS = 128,
    RARE_EVENT_FIRST_PERIOD = 1000, /* too short is mended within a few ticks; too long is not */
    MOST_WEIGHT = 4096 * WEIGHT_ONE,
    FEWEST_SAMPLES = 64,
    LINK_REVIEWS_PER_SECOND = 5,
};

static uint64_t clamp(uint64_t value, uint64_t least, uint64_t most)
{
    return value < least ? least : value > most ? most : value;
}

void load_begin(struct load *load, uint32_t seed, uint32_t cpu, uint32_t ring_head)
{
    *load = (struct load){.random = (seed + 1) * 0x9E3779B9u + cpu * 0x85EBCA6Bu,
                          .reviewed_head = ring_head,
                          .reviewed_tail = ring_head};
}

/* An interval can be a period and a spread long, which the counter must hold. */
static void set_period(struct pace *pace, const struct source_counter *counter, uint64_t period)
{
    pace->period = period;
    pace->spread = clamp(counter->max_period - period, 0, period);
    pace->rest = (int64_t)(period - pace->spread / 2);
}

void pace_begin(struct pace *pace, const struct session_event *event,
                struct source_counter *counter, struct load *load)
{
    const bool is_rare = !event->period && !counter->per_second;
    const uint64_t period = is_rare         ? RARE_EVENT_FIRST_PERIOD
                            : event->period ? event->period
                                            : counter->per_second / event->frequency;

    *pace = (struct pace){
        .weight = WEIGHT_ONE,
        .asked_period = clamp(period, counter->min_period, counter->max_period),
        .frequency = is_rare ? event->frequency : 0,
        .ticks_to_review = FIRST_REVIEW_TICKS,
        .review_ticks = FIRST_REVIEW_TICKS,
    };
    set_period(pace, counter, pace->asked_period);
    if (event->sampled)
        pace_choose_interval(pace, counter, load);
}

void pace_resume(struct pace *pace, const struct load *load, uint64_t now)
{
    pace->reviewed_tsc = now;
    pace->reviewed_busy = load->busy;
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
        set_period(pace, counter, period);
        pace->owed_reason = (uint16_t)reason;
    }
    pace->ticks_to_review = pace->review_ticks = REVIEW_TICKS;
    pace_resume(pace, load, now);
}

bool pace_keeps_tick(struct pace *pace)
{
    pace->credit += WEIGHT_ONE;
    if (pace->credit < pace->weight)
        return false;
    pace->credit -= pace->weight;
    return true;
}

/* Aims to keep the ring a quarter full: the line then never idles, and bursts still fit. */
uint32_t pace_link_weight(struct load *load, uint32_t weight, uint32_t head, uint32_t tail,
                          uint32_t ring_size, uint64_t tsc_hz, uint64_t now)
{
    const int64_t written = head - load->reviewed_head, read = tail - load->reviewed_tail;
    const int64_t unread = head - tail, aim = ring_size / 4;

    load->ticks++;
    if (written < ring_size / 8 && now - load->reviewed_tsc < tsc_hz / LINK_REVIEWS_PER_SECOND)
        return weight;
    load->reviewed_tsc = now;
    load->reviewed_head = head;
    load->reviewed_tail = tail;
    if (weight == WEIGHT_ONE && unread < aim)
        return weight;

    /*
     * The time since the last sample is in no sample when the session ends. So while the ring has
     * room, none may stand for more than a small part of the session so far.
     */
    const uint64_t most =
        unread < 3 * aim ? load->ticks * WEIGHT_ONE / FEWEST_SAMPLES : MOST_WEIGHT;
    const int64_t allowed = read + (aim - unread) / 4;
    const uint64_t fitting = allowed > 0 ? (uint64_t)(weight * written / allowed) : MOST_WEIGHT;
    const uint64_t chosen =
        clamp(clamp(fitting, weight / 2, weight * 4), WEIGHT_ONE, clamp(most, weight, MOST_WEIGHT));

    return chosen == WEIGHT_ONE || differs_much(chosen, weight) ? (uint32_t)chosen : weight;
}

void pace_set_weight(struct pace *pace, uint32_t weight)
{
    if (weight == pace->weight)
        return;
    pace->weight = weight; /* the credit stays, or each change would lose part of a sample */
    pace->owed_reason = weight == WEIGHT_ONE ? PERIOD_RESTORED : PERIOD_LINK;
}
