#include "drivers/timer/timer.h"

bool timer_configure(struct source_counter *counters, uint32_t count, uint64_t max_period,
                     struct message *why)
{
    for (uint32_t i = 0; i < count; i++) {
        if (counters[i].spec->kind != EVENT_TIME)
            return message_add(why, "%s needs a PMU; the timer has only time",
                               counters[i].spec->name);
    }
    if (count != 1)
        return message_add(why, "the timer holds only 1 event");
    counters->min_period = TIMER_MIN_PERIOD;
    counters->max_period = max_period;
    counters->per_second = NANOSECONDS;
    if (!counters->sampled)
        counters->next_period = max_period;
    return true;
}
