/*
 * One CPU's samples, from the walk of the stack until the reader may have them. This is the only
 * writer of that CPU's ring. It runs on that CPU: in its NMI, or while that takes no samples.
 *
 * A sample can be in the ring and not yet be ready, for two reasons:
 *
 * - It is held. Some loaders map code without telling anyone, so a sample in new code may lie in an
 *   image that the log lacks. That sample and all after it are stamped SHARED_HELD, until the port
 *   has looked for images. They are then stamped with the journal's position, which puts them after
 *   whatever it found.
 * - Its walk is postponed: see postponed.h.
 */
#ifndef AGENT_LOG_SAMPLES_H
#define AGENT_LOG_SAMPLES_H

#include <stdatomic.h>

#include "agent/log/buffer.h"
#include "agent/log/postponed.h"
#include "arch/x86_64/nmi_frame.h"

enum {
    SAMPLES_LAST_WORK = 5000000 /* for the walks that are left at an end: a few milliseconds */
};

enum hold_state {
    HOLD_NEVER, /* all code is announced before it runs */
    HOLD_READY,
    HOLD_HOLDING,
};

struct sample_log {
    struct ring ring;
    uint64_t frame_bytes; /* the most in a sample */
    uint32_t cpuflags;
    _Atomic uint64_t who; /* the pid, and the tid above it; one word, so an NMI sees both */

    const uint32_t *journal_head;
    _Atomic enum hold_state hold;
    uint32_t hold_from; /* a position in the ring */
    uint64_t hold_tsc;

    struct postponed postponed;
    struct unwinder unwinder;
};

/* `log` is all zeros, but for its unwinder, its `hold` and the memory of its `postponed`. */
void samples_init(struct sample_log *log, const struct buffer *buffer, uint32_t cpu);

/* Starts a session's tallies. A `depth` of 0 allows as many frames as fit. */
void samples_begin(struct sample_log *log, uint32_t depth, bool user_stacks);

static inline struct shared_tally *samples_tally(const struct sample_log *log, uint32_t event)
{
    return &log->ring.shared->tallies[event];
}

/*
 * Writes what must come before an event's next sample: its drops so far, and `period` if that is
 * not NULL. Returns false, and writes nothing, if those and the sample do not all fit.
 */
bool samples_prepare(struct sample_log *log, uint32_t event, const struct extension_period *period,
                     uint64_t now);

/* Takes a sample of any kind, which samples_prepare() has made room for. */
void samples_take(struct sample_log *log, uint32_t event, const struct nmi_frame *frame,
                  uint64_t now);
void samples_drop(struct sample_log *log, uint32_t event);

static inline bool samples_are_held(const struct sample_log *log)
{
    return log->hold == HOLD_HOLDING;
}

static inline bool samples_are_behind(const struct sample_log *log)
{
    return log->postponed.end;
}

/* Lets any held samples go: they follow all that is in the journal now. */
void samples_release(struct sample_log *log);

/* Spends so much work on the postponed walks. */
void samples_catch_up(struct sample_log *log, int32_t work);

/* Gives the reader every sample, whole or not. */
void samples_finish(struct sample_log *log);

/* The code in this range is gone, and must not be read again. An NMI may take samples meanwhile. */
void samples_forget(struct sample_log *log, struct address_range range);

/* The three steps of samples_take(). The usual NMI has them inline. */

static inline uint64_t *samples_next_frames(const struct sample_log *log)
{
    return (uint64_t *)((uintptr_t)ring_at(&log->ring, ring_head(&log->ring)) +
                        sizeof(struct pmclog_callchain));
}

static inline struct unwind_result samples_walk(struct sample_log *log,
                                                const struct nmi_frame *frame, uint64_t *frames)
{
    return unwind(&log->unwinder, frame->registers, frame->pc, frames,
                  (const uint64_t *)((const uint8_t *)frames + log->frame_bytes));
}

void samples_publish_new_code(struct sample_log *log, struct pmclog_callchain *sample);

static inline void samples_publish(struct sample_log *log, uint32_t event, uint64_t *frames,
                                   struct unwind_result stack, uint64_t now)
{
    struct pmclog_callchain *sample = (void *)((uintptr_t)frames - sizeof *sample);
    const uint32_t length = (uint32_t)((uintptr_t)stack.end - (uintptr_t)sample);
    const uint32_t first_word = length + (PMCLOG_CALLCHAIN << 16 | (uint32_t)PMCLOG_MAGIC << 24);
    const uint64_t who = log->who;

    __builtin_memcpy(&sample->header, &first_word, sizeof first_word);
    sample->header.tsc = now;
    __builtin_memcpy((uint8_t *)sample + offsetof(struct pmclog_callchain, pid), &who, sizeof who);
    sample->pmcid = event_pmcid(event);
    sample->cpuflags = log->cpuflags | stack.flags;
    samples_tally(log, event)->taken++;
    if (__builtin_expect(stack.flags & UNWIND_SAW_NEW_CODE, 0))
        samples_publish_new_code(log, sample);
    else
        ring_publish(&log->ring, &sample->header, length);
}

#endif
