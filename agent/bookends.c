#include "agent/bookends.h"

#include "agent/agent.h"
#include "agent/session.h"
#include "drivers/pmu/pmu.h"

enum {
    MESSAGE_MAX = 255
};

static const struct cpu_description *first_cpu(void)
{
    return pmu_description(agent.cpus[0]->pmu.state);
}

static void write_initialize(struct pmclog_initialize *record)
{
    const struct cpu_description *cpu = first_cpu();
    struct message name = {0};

    *record = (struct pmclog_initialize){
        .header = pmclog_make_header(PMCLOG_INITIALIZE, sizeof *record, session.start_tsc),
        .version = PMCLOG_VERSION_10,
        .cpu_type = cpu->vendor == CPU_VENDOR_AMD ? PMCLOG_CPU_AMD_K8 : PMCLOG_CPU_GENERIC,
        .tsc_hz = agent.setup.tsc_hz,
        .seconds = agent.setup.wall_seconds,
    };
    message_add(&name, "%.*s-%u-%02x", 12, cpu->vendor_name, cpu->family, cpu->model);
    for (uint32_t i = name.length - 2; i < name.length; i++)
        name.text[i] = (char)(name.text[i] >= 'a' ? name.text[i] - 'a' + 'A' : name.text[i]);
    span_copy(record->cpuid, sizeof record->cpuid, span_of(name.text));
}

static void write_writer(bool repeated, struct pmclog_header *record)
{
    const struct cpu_source *source = agent.cpus[0]->source;
    const uint16_t cpu_flags = first_cpu()->flags;
    struct message name = {0};
    struct extension_writer writer = {
        .version = EXTENSION_VERSION,
        .source = (uint16_t)session.source,
        .flags = agent.setup.writer_flags,
        .cpu_count = (uint16_t)agent.geometry.cpu_count,
        .start_tsc = session.start_tsc,
        .agent_version = PMCKIT_VERSION,
    };

    writer.flags |= repeated ? WRITER_REPEATED : 0;
    writer.flags |= cpu_flags & CPU_PMU_IS_EMULATED ? WRITER_EMULATED_PMU : 0;
    writer.flags |= cpu_flags & CPU_IS_GUEST ? WRITER_VIRTUAL : 0;
    if (session.source)
        source->ops->name(source->state, &name);
    span_copy(writer.source_name, sizeof writer.source_name, span_of(name.text));
    extension_write(record, EXTENSION_WRITER, &writer, sizeof writer, session.start_tsc);
}

static void write_allocate(uint32_t index, struct pmclog_allocate_named *record)
{
    const struct session_options *options = &session.options;

    *record = (struct pmclog_allocate_named){
        .header = pmclog_make_header(PMCLOG_ALLOCATE_NAMED, sizeof *record, session.start_tsc),
        .pmcid = event_pmcid(index),
        .flags = (options->events[index].sampled ? PMCLOG_NEEDS_LOG | PMCLOG_WITH_CALLCHAINS : 0u) |
                 (options->user_stacks ? PMCLOG_WITH_USER_CHAINS : 0u) |
                 (options->log_switches ? PMCLOG_LOG_SWITCHES : 0u),
    };
    span_copy(record->name, sizeof record->name, span_of(options->events[index].spec.name));

    /* Stock pmcstat makes a folder from the name. */
    for (char *letter = record->name; *letter; letter++)
        *letter = (char)(*letter == '/' ? '_' : *letter);
}

static void write_event(uint32_t index, struct pmclog_header *record)
{
    const struct session_event *event = &session.options.events[index];
    const struct extension_event payload = {
        .pmcid = event_pmcid(index),
        .flags = (event->sampled ? EVENT_SAMPLED : 0u) |
                 (event->spec.kind == EVENT_TIME ? EVENT_IS_TIME : 0u),
        .period = event->sampled
                      ? pace_first_period(event, &agent.cpus[0]->counters[index], agent.tsc_hz)
                      : 0,
        .frequency = event->period ? 0 : event->frequency,
    };

    extension_write(record, EXTENSION_EVENT, &payload, sizeof payload, session.start_tsc);
}

bool write_preamble(uint32_t *step, bool repeated, struct pmclog_header *record)
{
    const uint32_t now = (*step)++, event = (now - 3) / 2;

    if (now == 0)
        write_initialize((struct pmclog_initialize *)record);
    else if (now == 1)
        write_writer(repeated, record);
    else if (now == 2)
        extension_write(record, EXTENSION_CPU, first_cpu(), sizeof *first_cpu(), session.start_tsc);
    else if (event >= session.options.event_count)
        return false;
    else if (now % 2)
        write_allocate(event, (struct pmclog_allocate_named *)record);
    else
        write_event(event, record);
    return true;
}

void write_message(enum message_severity severity, const char *text, struct pmclog_header *record)
{
    const struct span span = span_of(text);
    const size_t size = (span.length < MESSAGE_MAX ? span.length : MESSAGE_MAX) + 1;
    struct extension_message *message =
        extension_begin(record, EXTENSION_MESSAGE, sizeof *message + size, hw_rdtsc());

    message->severity = severity;
    span_copy(message->text, size, span);
}

enum account {
    ACCOUNT_DROPS,
    ACCOUNT_COUNTS,
    ACCOUNT_TOTALS,
    ACCOUNT_OVERHEAD,
    ACCOUNTS,
};

static bool write_account(enum account account, uint32_t index, uint32_t event,
                          struct pmclog_header *record)
{
    const struct cpu *cpu = agent.cpus[index];
    struct shared_tally *tally = &cpu->ring->tallies[event];
    const struct extension_counts counts = {event_pmcid(event), (uint16_t)index, true,
                                            cpu->counts[event]};
    const struct extension_overhead overhead = {index, cpu->load.busy, cpu->load.longest};

    if (!cpu->configured || (account == ACCOUNT_DROPS && tally->dropped == tally->reported) ||
        (account == ACCOUNT_OVERHEAD && event))
        return false;
    if (account == ACCOUNT_DROPS) {
        shared_make_drop(record, event, index, tally->dropped - tally->reported, session.end_tsc);
        tally->reported = tally->dropped;
    } else if (account == ACCOUNT_COUNTS) {
        extension_write(record, EXTENSION_COUNTS, &counts, sizeof counts, session.end_tsc);
    } else if (account == ACCOUNT_OVERHEAD) {
        extension_write(record, EXTENSION_OVERHEAD, &overhead, sizeof overhead, session.end_tsc);
    } else {
        shared_make_totals(record, event, index, tally, session.end_tsc);
    }
    return true;
}

bool write_epilogue(uint32_t *step, uint64_t refused_records, struct pmclog_header *record)
{
    const uint32_t events = session.options.event_count;
    const uint32_t accounts = agent.geometry.cpu_count * events * ACCOUNTS;

    while (*step < accounts) {
        const uint32_t now = (*step)++;

        if (write_account(now % ACCOUNTS, now / ACCOUNTS / events, now / ACCOUNTS % events, record))
            return true;
    }
    *step += *step == accounts && !refused_records;

    const uint32_t now = (*step)++ - accounts;
    struct message text = {0};

    if (now == 0) {
        message_add(&text,
                    "%lu image, thread or mark records found no room; give the agent more memory",
                    refused_records);
        write_message(MESSAGE_ERROR, text.text, record);
    } else if (now == 1) {
        extension_write(record, EXTENSION_EXIT, &session.exit, sizeof session.exit,
                        session.end_tsc);
    } else if (now == 2) {
        *record = pmclog_make_header(PMCLOG_CLOSE, sizeof *record, session.end_tsc);
    }
    return now <= 2;
}
