#include "agent/log/samples.h"

enum {
    RELEASE_WORK = 16 /* for each record, in the unwinder's units */
};

static uint32_t cpu_of(const struct sample_log *log)
{
    return log->cpuflags >> PMCLOG_SAMPLE_CPU_SHIFT;
}

void samples_init(struct sample_log *log, const struct buffer *buffer, uint32_t cpu)
{
    const struct shared_geometry *geometry = &buffer->geometry;
    struct ring *ring = &log->ring;

    ring->shared = &buffer->header->rings[cpu];
    ring->data = (uint8_t *)buffer->header + shared_ring_offset(geometry, cpu);
    ring->mask = geometry->ring_size - 1;
    ring->limit = geometry->ring_size - geometry->slack;
    ring->stamp = log->journal_head = &buffer->header->journal.head;
    log->cpuflags = cpu << PMCLOG_SAMPLE_CPU_SHIFT;
    log->who = (uint32_t)PMCLOG_KERNEL_PID;
    log->postponed.ring = ring;
    log->postponed.unwinder = &log->unwinder;
}

void samples_begin(struct sample_log *log, uint32_t depth, bool user_stacks)
{
    const uint64_t room = log->ring.mask + 1 - log->ring.limit - sizeof(struct pmclog_callchain);

    log->frame_bytes = depth && 8 * depth < room ? 8 * depth : room;
    log->unwinder.enters_user_mode = user_stacks;
    __builtin_memset(log->ring.shared->tallies, 0, sizeof log->ring.shared->tallies);
}

bool samples_prepare(struct sample_log *log, uint32_t event, const struct extension_period *period,
                     uint64_t now)
{
    struct ring *ring = &log->ring;
    struct shared_tally *tally = samples_tally(log, event);
    const uint64_t unreported = tally->dropped - tally->reported;
    const uint32_t period_length = (uint32_t)extension_length(sizeof *period);

    if (!ring_has_room(
            ring, unreported || period ? (uint32_t)sizeof(struct pmclog_drop) + period_length : 0))
        return false;
    if (unreported) {
        struct pmclog_drop *drop = ring_at(ring, ring_head(ring));

        shared_make_drop(drop, event, cpu_of(log), unreported, now);
        tally->reported += drop->count;
        ring_publish(ring, &drop->header, sizeof *drop);
    }
    if (period) {
        struct pmclog_header *record = ring_at(ring, ring_head(ring));

        extension_write(record, EXTENSION_PERIOD, period, sizeof *period, now);
        ring_publish(ring, record, period_length);
    }
    return true;
}

void samples_take(struct sample_log *log, uint32_t event, const struct nmi_frame *frame,
                  uint64_t now)
{
    const bool is_user = nmi_frame_is_user(frame);
    uint64_t *frames = samples_next_frames(log);
    struct unwind_result stack = {frames + 1, 0};

    *frames = frame->pc;
    if (!is_user || log->unwinder.enters_user_mode)
        stack = samples_walk(log, frame, frames);

    /* Another process may be at these addresses later, so its walk cannot be postponed. */
    if (is_user)
        stack.flags = (stack.flags & ~(uint32_t)UNWIND_RAN_OUT) | PMCLOG_SAMPLE_USER;
    samples_publish(log, event, frames, stack, now);
}

void samples_drop(struct sample_log *log, uint32_t event)
{
    samples_tally(log, event)->taken++;
    samples_tally(log, event)->dropped++;
}

/*
 * Publishes the sample at the ring's head, after the calls that the unwinder met on the way. If the
 * walk is to go on later, both records get room to grow.
 */
void samples_publish_new_code(struct sample_log *log, struct pmclog_callchain *sample)
{
    static const uint32_t held = SHARED_HELD;
    struct ring *ring = &log->ring;
    const struct unwinder *unwinder = &log->unwinder;
    const uint32_t grown =
        sample->cpuflags & UNWIND_RAN_OUT
            ? postponed_add(&log->postponed, sample, (uint32_t)log->frame_bytes / 8)
            : 0;
    const uint32_t size = unwinder->new_call_count * (uint32_t)sizeof *unwinder->new_calls;
    const uint32_t length = grown ? POSTPONED_CALLS_LENGTH : (uint32_t)extension_length(size);

    sample->cpuflags &= ~(uint32_t)(UNWIND_RAN_OUT | UNWIND_SAW_NEW_CODE);
    if (log->hold == HOLD_READY) {
        log->hold_from = ring_head(ring);
        log->hold_tsc = sample->header.tsc;
        log->hold = HOLD_HOLDING;
        ring->stamp = &held;
    }
    if (grown || (size && ring_has_room(ring, length))) {
        struct pmclog_header *calls = &sample->header;

        sample = __builtin_memmove(ring_at(ring, ring_head(ring) + length), sample, calls->length);
        extension_write(calls, EXTENSION_CALL_TARGET, unwinder->new_calls, size,
                        sample->header.tsc);
        calls->length = (uint16_t)length;
        ring_publish(ring, calls, length);
    }
    if (grown) {
        __builtin_memset((uint8_t *)sample + sample->header.length, 0,
                         grown - sample->header.length);
        sample->header.length = (uint16_t)grown;
    }
    ring_publish(ring, &sample->header, sample->header.length);
}

void samples_release(struct sample_log *log)
{
    struct ring *ring = &log->ring;

    if (!samples_are_held(log))
        return;

    const uint32_t held = ring_head(ring) - log->hold_from;
    const uint32_t position = __atomic_load_n(log->journal_head, __ATOMIC_ACQUIRE);

    /* Others can write to the ring, so no length in it is trusted to end the loop. */
    for (uint32_t at = 0; at < held && at <= ring->mask;) {
        struct pmclog_header *record = ring_at(ring, log->hold_from + at);

        log->unwinder.work_owed += RELEASE_WORK;
        at += record->length < sizeof *record ? held : record->length;
        __atomic_store_n((uint32_t *)((uintptr_t)record + offsetof(struct pmclog_header, spare)),
                         position, __ATOMIC_RELEASE);
    }
    ring->stamp = log->journal_head;
    log->hold = HOLD_READY;
}

void samples_catch_up(struct sample_log *log, int32_t work)
{
    postponed_work(&log->postponed, work);
}

void samples_finish(struct sample_log *log)
{
    postponed_work(&log->postponed, SAMPLES_LAST_WORK);
    postponed_give_up(&log->postponed);
    samples_release(log);
}

void samples_forget(struct sample_log *log, struct address_range range)
{
    unwinder_forget(&log->unwinder, range);
    log->postponed.removals++;
}
