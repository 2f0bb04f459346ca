/* What each record other than a sample does to the profile. */
#include <inttypes.h>
#include <stdio.h>

#include "host/log/fields.h"
#include "host/profile/state.h"
#include "host/util/diag.h"

static const char *keep(struct profile *profile, const char *text)
{
    return intern_copy(&profile->state->strings, text);
}

static uint32_t event_named(struct profile *profile, const char *name)
{
    static const char *const sources[] = {"unknown", "pmu", "timer"};
    const struct profile_state *state = profile->state;

    name = keep(profile, name);
    for (uint32_t event = 0; event < profile->event_count; event++) {
        if (profile->events[event].name == name)
            return event;
    }
    if (profile->event_count == PROFILE_MAX_EVENTS) {
        note_limit(profile, LIMIT_EVENTS);
        return PROFILE_NONE;
    }
    *PROFILE_ADD(profile, events, event_count) = (struct profile_event){
        .name = name,
        .source = sources[state->source],
        .emulated = state->emulated,
        .sampled = !current_log(profile)->from_agent,
    };
    return (uint32_t)profile->event_count - 1;
}

/* A counter that is declared by number and then by name leaves no event of the first behind. */
static void forget_stand_in_event(struct profile *profile, uint32_t counter)
{
    uint32_t event = profile->counters[counter].event;

    if (event + 1 != profile->event_count || profile->quality.recorded || profile->reading_count ||
        profile->thread_count_count)
        return;
    for (size_t other = profile->counter_count; other--;) {
        if (other != counter && profile->counters[other].event == event)
            return;
    }
    profile->event_count--;
}

static uint32_t declare_counter(struct profile *profile, uint32_t pmcid, const char *name)
{
    struct profile_state *state = profile->state;
    uint64_t number = map_get(&state->counter_by_pmcid, pmcid);

    if (!number && state->counter_by_pmcid.count == PROFILE_MAX_COUNTERS) {
        note_limit(profile, LIMIT_COUNTERS);
        return PROFILE_NONE;
    }
    if (number)
        forget_stand_in_event(profile, (uint32_t)number - 1);

    uint32_t event = event_named(profile, name);

    if (event == PROFILE_NONE)
        return (uint32_t)number - 1;
    if (!number) {
        *PROFILE_ADD(profile, counters, counter_count) =
            (struct profile_counter){.pmcid = pmcid, .log = (uint32_t)profile->log_count - 1};
        array_add(&state->counters);
        number = *map_slot(&state->counter_by_pmcid, pmcid) = profile->counter_count;
    }
    profile->counters[number - 1].event = event;
    if (profile->counters[number - 1].period && profile->events[event].unit == PROFILE_UNIT_SAMPLES)
        profile->events[event].unit = PROFILE_UNIT_EVENTS;
    return (uint32_t)number - 1;
}

uint32_t counter_of(struct profile *profile, uint32_t pmcid)
{
    uint64_t number = map_get(&profile->state->counter_by_pmcid, pmcid);
    char name[16];

    if (number)
        return (uint32_t)number - 1;
    snprintf(name, sizeof(name), "pmc-%" PRIx32, pmcid);
    return declare_counter(profile, pmcid, name);
}

static void allocate(struct profile *profile, const struct pmclog_allocate *record)
{
    struct field_text name;
    bool by_number = record->header.type == PMCLOG_ALLOCATE;
    uint64_t known = by_number ? map_get(&profile->state->counter_by_pmcid, record->pmcid) : 0;
    uint32_t index =
        known ? (uint32_t)known - 1
              : declare_counter(profile, record->pmcid, record_event_name(&name, &record->header));

    profile->quality.malformed += index == PROFILE_NONE;
    if (index == PROFILE_NONE || !by_number)
        return;
    profile->counters[index].event_code = record->event;
    profile->counters[index].period = record->period;
    if (record->period)
        profile->events[profile->counters[index].event].unit = PROFILE_UNIT_EVENTS;
}

uint32_t thread_of(struct profile *profile, int32_t pid, uint32_t tid)
{
    struct profile_state *state = profile->state;
    const struct process *process = process_of(profile, pid);
    const char *name = (const char *)(uintptr_t)map_get(&state->name_by_tid, tid);
    uint64_t *number = map_slot(&state->thread_by_id, map_pair((uint32_t)pid, tid));

    if (!*number || profile->threads[*number - 1].name != name ||
        profile->threads[*number - 1].process_name != process->name) {
        *PROFILE_ADD(profile, threads, thread_count) =
            (struct profile_thread){pid, tid, process->parent, name, process->name};
        *number = profile->thread_count;
    }
    return (uint32_t)*number - 1;
}

static void initialize(struct profile *profile, const struct pmclog_initialize *record)
{
    struct field_text cpuid;

    /* The target started again, without closing its last log. */
    if (current_log(profile)->from_agent)
        profile_begin_log(profile, current_log(profile)->name);

    struct profile_log *log = current_log(profile);

    log->version = record->version;
    log->tsc_hz = record->tsc_hz;
    log->wall_seconds = record->seconds;
    log->first_tsc = log->last_tsc = record->header.tsc;
    log->cpuid =
        keep(profile, record_text(&cpuid, &record->header, record->cpuid, sizeof(record->cpuid)));
    if (!profile->options.quiet && record->version >> 24 != 9 && record->version >> 24 != 10)
        diag_warn("%s: has version %u.%u, and is read as if it had 9.3 or 10.0", log->name,
                  record->version >> 24, record->version >> 16 & 0xFF);
}

static bool map_file(struct profile *profile, int32_t pid, const char *path,
                     enum elf_placement placement, uint64_t address, uint64_t tsc,
                     struct image_mapping *place)
{
    const char *folder = pid == PMCLOG_KERNEL_PID && placement == ELF_MAP_IN_9
                             ? profile->options.kernel_folder
                             : NULL;
    char *full = folder ? xasprintf("%s/%s", folder, path + (*path == '/')) : xstrdup(path);
    bool mapped = space_has_room(profile, pid) &&
                  symbols_map_file(profile->state->symbols, full, placement, address, place);

    if (mapped)
        space_map(profile, pid, *place, tsc);
    free(full);
    return mapped;
}

static void map_in(struct profile *profile, const struct pmclog_map_in *record)
{
    const struct profile_log *log = current_log(profile);
    struct image_mapping place;
    struct field_text path;

    if (!log->from_agent)
        map_file(profile, record->pid, RECORD_PATH(&path, record),
                 log->version >= PMCLOG_VERSION_10 ? ELF_MAP_IN_10 : ELF_MAP_IN_9, record->start,
                 record->header.tsc, &place);
}

static void exec(struct profile *profile, const struct pmclog_header *record)
{
    uint32_t version = current_log(profile)->version;
    struct image_mapping place;
    struct exec_fields fields;

    record_exec(&fields, record, version);
    if (fields.pid == PMCLOG_KERNEL_PID)
        return;
    space_unmap(profile, fields.pid, 0, UINT64_MAX, record->tsc);
    if (!map_file(profile, fields.pid, fields.path.text, ELF_SLIDE, fields.slide, record->tsc,
                  &place)) {
        profile->quality.failed_execs++;
        return;
    }
    profile->quality.execs++;

    const char *linker = image_interpreter(place.image);

    if (linker)
        map_file(profile, fields.pid, linker, version >= PMCLOG_VERSION_10 ? ELF_SLIDE : ELF_ENTRY,
                 fields.base, record->tsc, &place);
}

static void drop(struct profile *profile, const struct pmclog_drop *record)
{
    struct profile_quality *quality = &profile->quality;

    if (record->header.length < sizeof(*record)) {
        quality->uncounted_drops++;
    } else if (record->reason == PMCLOG_LOSS_BEFORE_JOIN) {
        current_log(profile)->joined_late = true;
    } else {
        uint64_t number = map_get(&profile->state->counter_by_pmcid, record->pmcid);

        *(record->reason == PMCLOG_LOSS_LINK ? &quality->lost_on_link : &quality->dropped) +=
            record->count;
        quality->taken += record->count;
        if (number && record->cpu < MAX_CPUS)
            *array_slot(&profile->state->counters.items[number - 1].drops, record->cpu) +=
                record->count;
    }
}

/* The agent's own tally settles what a damaged link left unaccounted for. */
static void close_log(struct profile *profile)
{
    struct profile_quality *quality = &profile->quality;
    uint64_t accounted = quality->taken - profile->state->accounted_before;

    if (!current_log(profile)->joined_late && profile->state->taken_by_totals > accounted) {
        quality->lost_on_link += profile->state->taken_by_totals - accounted;
        quality->taken += profile->state->taken_by_totals - accounted;
    }
    profile->state->closed_logs += !current_log(profile)->closed;
    current_log(profile)->closed = true;
    quality->closed = profile->state->closed_logs == profile->log_count;
}

bool profile_add_record(struct profile *profile, const void *bytes)
{
    const struct pmclog_header *record = bytes;
    const struct pmclog_map_out *map_out = bytes;
    const struct pmclog_thread_create *thread = bytes;
    const struct pmclog_process_create *process = bytes;
    const struct pmclog_fork *fork = bytes;
    struct profile_log *log = current_log(profile);
    struct field_text name;

    if (!pmclog_header_is_sound(record)) {
        profile->quality.malformed++;
        return false;
    }
    log->last_tsc = MAX(log->last_tsc, record->tsc);
    switch (record->type) {
    case PMCLOG_CALLCHAIN:
        return add_sample(profile, bytes);
    case PMCLOG_INITIALIZE:
        initialize(profile, bytes);
        break;
    case PMCLOG_ALLOCATE:
    case PMCLOG_ALLOCATE_NAMED:
        allocate(profile, bytes);
        break;
    case PMCLOG_MAP_IN:
        map_in(profile, bytes);
        break;
    case PMCLOG_MAP_OUT:
        space_unmap(profile, map_out->pid, map_out->start, map_out->end, record->tsc);
        break;
    case PMCLOG_EXEC:
        exec(profile, record);
        break;
    case PMCLOG_FORK:
        space_fork(profile, fork->parent, fork->child);
        break;
    case PMCLOG_THREAD_CREATE:
        *map_slot(&profile->state->name_by_tid, thread->tid) =
            (uintptr_t)keep(profile, RECORD_NAME(&name, thread));
        break;
    case PMCLOG_PROCESS_CREATE:
        process_of(profile, process->pid)->name = keep(profile, RECORD_NAME(&name, process));
        break;
    case PMCLOG_DROP:
        drop(profile, bytes);
        break;
    case PMCLOG_CLOSE:
        close_log(profile);
        break;
    default:
        /* A process's mappings outlive its exit, as other CPUs' samples of it may follow. */
        if (extension_of(record) && !add_extension(profile, extension_of(record)))
            profile->quality.malformed++;
    }
    return true;
}
