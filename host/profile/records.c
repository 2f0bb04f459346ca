#include "host/profile/records.h"

#include "host/log/fields.h"
#include "host/profile/counters.h"
#include "host/profile/extensions.h"
#include "host/profile/samples.h"
#include "host/profile/spaces.h"
#include "host/util/diag.h"

static void begin_run(struct profile *profile, const char *name, uint64_t run)
{
    struct profile_state *state = profile->state;

    *PROFILE_ADD(profile, logs, log_count) = (struct profile_log){
        .name = keep_text(profile, name), .run = run, .cpuid = "", .version = PMCLOG_VERSION_10};
    profile->quality.closed = false;
    state->accounted_before = profile->quality.taken;
    state->taken_by_totals = 0;
    state->source = SOURCE_NONE;
    state->format_version = EXTENSION_VERSION;
    state->emulated = state->initialized = false;
    state->limits_passed = 0;
    set_ending(profile, &(struct extension_exit){0});
}

static void forget_declarations(struct profile *profile)
{
    spaces_reset(profile);
    map_free(&profile->state->counter_by_pmcid);
}

void profile_begin_log(struct profile *profile, const char *name)
{
    forget_declarations(profile);
    begin_run(profile, name, MAX(profile->options.run, 1U));
}

static void initialize(struct profile *profile, const struct pmclog_initialize *record)
{
    struct field_text cpuid;
    struct profile_log *log = current_log(profile);

    if (profile->state->initialized || log->closed || log->recorded) {
        /* FreeBSD's reader keeps what was declared, unless the log was closed. */
        if (log->from_agent || log->closed)
            forget_declarations(profile);
        begin_run(profile, log->name, log->run + 1);
        log = current_log(profile);
    }
    profile->state->initialized = true;
    log->version = record->version;
    log->tsc_hz = record->tsc_hz;
    log->wall_seconds = record->seconds;
    log->first_tsc = log->last_tsc = record->header.tsc;
    log->cpuid = keep_text(
        profile, record_text(&cpuid, &record->header, record->cpuid, sizeof(record->cpuid)));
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
    if (record->type != PMCLOG_INITIALIZE) /* its time is that of the next run */
        log->last_tsc = MAX(log->last_tsc, record->tsc);
    switch (record->type) {
    case PMCLOG_CALLCHAIN:
        return add_sample(profile, bytes);
    case PMCLOG_INITIALIZE:
        initialize(profile, bytes);
        break;
    case PMCLOG_ALLOCATE:
    case PMCLOG_ALLOCATE_NAMED:
        add_allocation(profile, bytes);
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
            (uintptr_t)keep_text(profile, RECORD_NAME(&name, thread));
        break;
    case PMCLOG_PROCESS_CREATE:
        process_of(profile, process->pid)->name = keep_text(profile, RECORD_NAME(&name, process));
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
