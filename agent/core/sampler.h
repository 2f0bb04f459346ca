/*
 * What happens in an NMI. It waits for no lock and no other CPU, and never faults.
 *
 * Nearly every NMI has one plain sample to take, and that path is here, inline, with one test for
 * all else that could need doing. Whoever has something for a CPU sets its `plain_until` to 0.
 */
#ifndef AGENT_CORE_SAMPLER_H
#define AGENT_CORE_SAMPLER_H

#include "agent/core/state.h"

/* The rest of any other NMI, once the source has said what is `due`. */
bool sampler_attend(struct cpu *cpu, const struct nmi_frame *frame, uint32_t due, uint64_t now);

/* Follows a plain sample that has met new code, or whose period is due a review. */
void sampler_end_plain_run(struct cpu *cpu, uint64_t now);

/*
 * Returns false if the NMI is someone else's. `clock` is the machine's `now`, passed as a constant
 * so that the compiler can inline it.
 */
static inline __attribute__((always_inline)) bool
sampler_handle_nmi(struct cpu *cpu, const struct nmi_frame *frame, uint64_t (*clock)(void))
{
    const struct cpu_source *source = cpu->source;
    const uint32_t due = source->ops->interrupt(source->state);
    const uint64_t now = clock();
    struct sample_log *log = &cpu->log;

    if (__builtin_expect(due != 1 || now >= cpu->plain_until || nmi_frame_is_user(frame) ||
                             ring_unread(&log->ring) > log->ring.limit,
                         0))
        return sampler_attend(cpu, frame, due, now);

    uint64_t *frames = samples_next_frames(log);
    const struct unwind_result stack = samples_walk(log, frame, frames);

    samples_publish(log, 0, frames, stack, now);
    if (__builtin_expect(!--cpu->paces[0].ticks_to_review || (stack.flags & UNWIND_SAW_NEW_CODE),
                         0))
        sampler_end_plain_run(cpu, now);
    pace_choose_interval(&cpu->paces[0], &cpu->counters[0], &cpu->load);
    load_add(&cpu->load, (uint32_t)clock() - (uint32_t)now);
    source = cpu->source;
    source->ops->resume(source->state);
    return true;
}

#endif
