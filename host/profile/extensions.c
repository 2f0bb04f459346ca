#include "host/profile/extensions.h"

#include "host/log/ending.h"
#include "host/profile/counters.h"
#include "host/profile/locations.h"
#include "host/profile/spaces.h"
#include "host/util/diag.h"

static void add_writer(struct profile *profile, const struct extension_writer *writer)
{
    struct profile_log *log = current_log(profile);

    if (writer->version > EXTENSION_VERSION && !profile->options.quiet)
        diag_warn("%s: is from a newer pmckit (format %u), so some of it may be left out",
                  log->name, writer->version);
    log->from_agent = true;
    log->whole_boot = writer->flags & WRITER_WHOLE_BOOT;
    log->joined_late |= (writer->flags & WRITER_REPEATED) != 0;
    profile->state->source = writer->source <= SOURCE_TIMER ? writer->source : SOURCE_NONE;
    profile->state->emulated = writer->flags & WRITER_EMULATED_PMU;
    profile->state->format_version = writer->version;
    profile->cpu_limit =
        MAX(profile->cpu_limit, MIN((uint32_t)writer->cpu_count, (uint32_t)MAX_CPUS));
}

static void add_event(struct profile *profile, uint32_t counter,
                      const struct extension_event *declared)
{
    struct profile_event *event = &profile->events[profile->counters[counter].event];

    profile->counters[counter].period = declared->period;
    event->sampled |= (declared->flags & EVENT_SAMPLED) != 0;
    event->unit = declared->flags & EVENT_IS_TIME ? PROFILE_UNIT_NANOSECONDS : PROFILE_UNIT_EVENTS;
}

static void add_period(struct profile *profile, uint32_t counter,
                       const struct extension_period *period)
{
    uint64_t *current = array_slot(&profile->state->counters.items[counter].periods, period->cpu);

    profile->quality.throttled += period->reason == PERIOD_THROTTLED;
    profile->quality.slowed += period->reason == PERIOD_LINK && period->period > *current;
    *current = period->period;
}

static void add_totals(struct profile *profile, uint32_t counter,
                       const struct extension_totals *totals)
{
    uint64_t *seen = array_slot(&profile->state->counters.items[counter].drops, totals->cpu);

    profile->state->taken_by_totals += totals->taken;
    if (totals->dropped > *seen && !current_log(profile)->joined_late) {
        profile->quality.dropped += totals->dropped - *seen;
        profile->quality.taken += totals->dropped - *seen;
        *seen = totals->dropped;
    }
}

/* These payloads all start with a pmcid. */
static bool add_about_counter(struct profile *profile, const struct extension_header *record)
{
    const struct extension_period *period = (const void *)(record + 1);
    const struct extension_totals *totals = (const void *)period;
    const struct extension_counts *counts = (const void *)period;
    const struct extension_thread_count *thread = (const void *)period;
    uint32_t counter = counter_of(profile, period->pmcid);

    if (counter == PROFILE_NONE)
        return false;

    uint32_t event = profile->counters[counter].event;

    if (record->kind == EXTENSION_EVENT) {
        add_event(profile, counter, (const void *)period);
        return true;
    }
    if (record->kind == EXTENSION_THREAD_COUNT) {
        *PROFILE_ADD(profile, thread_counts, thread_count_count) = (struct profile_thread_count){
            thread->value, event, thread_of(profile, thread->pid, thread->tid)};
        return true;
    }

    const uint32_t cpu = record->kind == EXTENSION_TOTALS ? totals->cpu : period->cpu;

    if (cpu >= MAX_CPUS)
        return false;
    profile->cpu_count = MAX(profile->cpu_count, cpu + 1);
    if (record->kind == EXTENSION_PERIOD)
        add_period(profile, counter, period);
    else if (record->kind == EXTENSION_TOTALS)
        add_totals(profile, counter, totals);
    else
        *PROFILE_ADD(profile, readings, reading_count) = (struct profile_reading){
            record->header.tsc, counts->value, event, counts->cpu, (uint32_t)profile->log_count - 1,
            counts->final};
    return true;
}

void set_ending(struct profile *profile, const struct extension_exit *exit)
{
    const unsigned version = profile->state->format_version;
    uint32_t location = PROFILE_NONE;
    const char *place = NULL;

    if (exit->reason == EXIT_CRASHED && space_find(&profile->state->kernel, exit->address)) {
        location = locate(profile, &profile->state->kernel, exit->address, 0);
        place = profile->functions[profile->locations[location].function].name;
    }
    current_log(profile)->ending = (struct profile_ending){
        .exit = *exit,
        .keyword = ending_keyword(exit, version),
        .text = keep_text(profile, ending_describe(exit, version, place).text),
        .location = location,
        .is_bad = ending_is_bad(exit),
    };
}

static size_t least_payload(unsigned kind)
{
    static const size_t sizes[] = {
        [EXTENSION_WRITER] = sizeof(struct extension_writer),
        [EXTENSION_EVENT] = sizeof(struct extension_event),
        [EXTENSION_PERIOD] = sizeof(struct extension_period),
        [EXTENSION_MARK] = sizeof(struct extension_mark) + 1,
        [EXTENSION_COUNTS] = sizeof(struct extension_counts),
        [EXTENSION_TOTALS] = sizeof(struct extension_totals),
        [EXTENSION_MESSAGE] = sizeof(struct extension_message) + 1,
        [EXTENSION_EXIT] = offsetof(struct extension_exit, address),
        [EXTENSION_THREAD_COUNT] = sizeof(struct extension_thread_count),
    };

    return kind < ARRAY_SIZE(sizes) ? sizes[kind] : 0;
}

bool add_extension(struct profile *profile, const struct extension_header *record)
{
    struct profile_state *state = profile->state;
    const void *payload = record + 1;
    const struct extension_call_target *calls = payload;
    const struct extension_mark *mark = payload;
    size_t size = record->payload_length;
    struct extension_exit exit = {0};
    struct image_record image;

    if (size < least_payload(record->kind) ||
        ((record->kind == EXTENSION_MARK || record->kind == EXTENSION_MESSAGE) &&
         ((const char *)payload)[size - 1]))
        return false;

    /* Without its writer record a log may still be ours, if that record was in a damaged part. */
    switch (record->kind) {
    case EXTENSION_WRITER:
        add_writer(profile, payload);
        return true;
    case EXTENSION_IMAGE:
        if (!image_record_parse(&image, payload, size))
            return false;
        current_log(profile)->from_agent = true;
        if (space_has_room(profile, PMCLOG_KERNEL_PID))
            space_map(profile, PMCLOG_KERNEL_PID, symbols_map_record(state->symbols, &image),
                      record->header.tsc);
        return true;
    case EXTENSION_SYMBOLS:
        return symbols_add_stored(state->symbols, payload, size);
    case EXTENSION_CALL_TARGET:
        for (size_t i = 0; i < size / sizeof(*calls); i++)
            symbols_add_call(state->symbols, calls[i].return_address, calls[i].target);
        return true;
    case EXTENSION_MARK:
        *PROFILE_ADD(profile, marks, mark_count) =
            (struct profile_mark){keep_text(profile, mark->name), record->header.tsc, mark->cpu,
                                  (uint32_t)profile->log_count - 1, mark->kind};
        return true;
    case EXTENSION_MESSAGE:
        diag_note("the agent says: %s", ((const struct extension_message *)payload)->text);
        return true;
    case EXTENSION_EXIT:
        extension_read_exit(&record->header, &exit);
        set_ending(profile, &exit);
        return true;
    default:
        return !least_payload(record->kind) || add_about_counter(profile, record);
    }
}
