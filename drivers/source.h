/*
 * A source of samples and counts: the PMU or a timer. It owns the registers; the sampler owns the
 * policy. Each CPU has a state of its own. `name`, `configure` and `share` may run on any CPU,
 * with the agent's lock held, and the last two only while the source is stopped or its CPU has been
 * given up. The rest run on that CPU.
 *
 *     probe, then any number of times: configure, (start, [interrupt, resume]..., stop)...
 *
 * All but probe may be called from the NMI handler, so they must not fault or wait. An NMI can
 * arrive at any point of any of them, and `interrupt` is called for every NMI once probe has begun.
 */
#ifndef DRIVERS_SOURCE_H
#define DRIVERS_SOURCE_H

#include "format/extension.h"
#include "format/message.h"

/* In a driver that is built for speed, marks what no plain sample runs, to be built for size. */
#define COLD __attribute__((noinline, cold))

struct event_spec;
struct source_platform;

/* One event on one CPU. The sampler keeps the array alive from configure to the last stop. */
struct source_counter {
    const struct event_spec *spec;
    bool sampled;         /* else it is only counted */
    uint64_t min_period;  /* set by configure */
    uint64_t max_period;  /* set by configure */
    uint64_t per_second;  /* set by configure: about how many events; 0 if the program decides */
    uint64_t next_period; /* set by the sampler, within those, before start and before resume */
};

enum source_ability {
    SOURCE_ABSENT,
    SOURCE_COUNTS_ONLY,
    SOURCE_SAMPLES,
};

/* In the result of `interrupt`: the NMI was the source's own, though no counter is due a sample. */
enum {
    SOURCE_CLAIMED = 1 << MAX_EVENTS
};

/* The state is this many zeroed bytes, aligned to 8. */
enum {
    SOURCE_STATE_BYTES = 1024
};

struct source_ops {
    enum sample_source kind;

    /* Try the hardware and leave it as found. `why` explains any result below SOURCE_SAMPLES. */
    enum source_ability (*probe)(void *state, const struct source_platform *platform,
                                 struct message *why);

    /* For reports, such as "Intel v4". At most 23 characters. */
    void (*name)(const void *state, struct message *name);

    /* Place the events and zero their counts, or refuse and say what the CPU does offer. */
    bool (*configure)(void *state, struct source_counter *counters, uint32_t count,
                      struct message *why);

    /* Switch on what all CPUs use, for a whole session, or put it back. NULL if there is none. */
    void (*share)(void *state, bool in_use);

    /* Save what will be changed, and run. Counts go on from the last stop, even after an INIT. */
    void (*start)(void *state);

    /* The NMI handler's first step. Returns bit i for each counters[i] that is due a sample. */
    uint32_t (*interrupt)(void *state);

    /* Its last step, always: arm those counters again. */
    void (*resume)(void *state);

    /* Events so far. Calling it also guards against wrap-around and revives a lost interrupt. */
    uint64_t (*read)(void *state, uint32_t index);

    /* Put back all that start changed. Returns true if an NMI may still be on its way. */
    bool (*stop)(void *state);
};

extern const struct source_ops pmu_source;
extern const struct source_ops hpet_source;
extern const struct source_ops pit_source;

#endif
