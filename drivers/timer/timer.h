/* What the timer sources share. Their one event is time, in nanoseconds outside the handler. */
#ifndef DRIVERS_TIMER_TIMER_H
#define DRIVERS_TIMER_TIMER_H

#include "drivers/platform.h"
#include "drivers/source.h"
#include "format/event_spec.h"

#define NANOSECONDS      UINT64_C(1000000000)
#define TIMER_MIN_PERIOD UINT64_C(2000)

/* The checks and limits of a timer's `configure`. */
bool timer_configure(struct source_counter *counters, uint32_t count, uint64_t max_period,
                     struct message *why);

/* The TSC's rate, measured in 2 ms against the device; 0 if it is absent or does not run. */
uint64_t hpet_measure_tsc(uintptr_t registers);
uint64_t pit_measure_tsc(void);

#endif
