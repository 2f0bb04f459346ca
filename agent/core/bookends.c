#include "agent/core/bookends.h"

#include "agent/core/cpu.h"

enum {
    FIRST_EVENT_STEP = 3
};

enum account {
    ACCOUNT_DROPS,
    ACCOUNT_COUNTS,
    ACCOUNT_TOTALS,
    ACCOUNT_OVERHEAD,
    ACCOUNTS,
};

static void write_initialize(const struct agent *agent, struct pmclog_initialize *record)
{
    const struct cpu_description *cpu = &agent->cpus[0]->description;
    struct message name = {0};

    *record = (struct pmclog_initialize){
        .header = pmclog_make_header(PMCLOG_INITIALIZE, sizeof *record, agent->session.start_tsc),
        .version = PMCLOG_VERSION_10,
        .cpu_type = cpu->vendor == CPU_VENDOR_AMD ? PMCLOG_CPU_AMD_K8 : PMCLOG_CPU_GENERIC,
        .tsc_hz = agent->setup.tsc_hz,
        .seconds = agent->setup.wall_seconds,
    };
    message_add(&name, "%.*s-%u-%02x", 12, cpu->vendor_name, cpu->family, cpu->model);
    for (uint32_t i = name.length - 2; i < name.length; i++)
        name.text[i] = (char)(name.text[i] >= 'a' ? name.text[i] - 'a' + 'A' : name.text[i]);
    span_copy(record->cpuid, sizeof record->cpuid, span_of(name.text));
}

static void write_writer(const struct agent *agent, struct pmclog_header *record)
{
    const struct session *session = &agent->session;
    const struct cpu_source *source = agent->cpus[0]->source;
    const uint16_t cpu_flags = agent->cpus[0]->description.flags;
    struct message name = {0};
    struct extension_writer writer = {
        .version = EXTENSION_VERSION,
        .source = (uint16_t)session->options.source,
        .flags = agent->setup.writer_flags,
        .cpu_count = (uint16_t)agent->setup.cpu_count,
        .start_tsc = session->start_tsc,
        .agent_version = PMCKIT_VERSION,
    };

    writer.flags |= agent->journal.repeated ? WRITER_REPEATED : 0;
    writer.flags |= cpu_flags & CPU_PMU_IS_EMULATED ? WRITER_EMULATED_PMU : 0;
    writer.flags |= cpu_flags & CPU_IS_GUEST ? WRITER_VIRTUAL : 0;
    if (session->options.source)
        source->ops->name(source->state, &name);
    span_copy(writer.source_name, sizeof writer.source_name, span_of(name.text));
    extension_write(record, EXTENSION_WRITER, &writer, sizeof writer, session->start_tsc);
}

static void write_allocate(const struct session *session, uint32_t index,
                           struct pmclog_allocate_named *record)
{
    const struct session_options *options = &session->options;

    *record = (struct pmclog_allocate_named){
        .header = pmclog_make_header(PMCLOG_ALLOCATE_NAMED, sizeof *record, session->start_tsc),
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

static void write_event(const struct session *session, uint32_t index, struct pmclog_header *record)
{
    const struct session_event *event = &session->options.events[index];
    const struct extension_event payload = {
        .pmcid = event_pmcid(index),
        .flags = (event->sampled ? EVENT_SAMPLED : 0u) |
                 (event->spec.kind == EVENT_TIME ? EVENT_IS_TIME : 0u),
        .period = event->sampled ? session->periods[index] : 0,
        .frequency = event->period ? 0 : event->frequency,
    };

    extension_write(record, EXTENSION_EVENT, &payload, sizeof payload, session->start_tsc);
}

static bool write_preamble(const struct agent *agent, uint32_t step, struct pmclog_header *record)
{
    const struct session *session = &agent->session;
    const uint32_t event = (step - FIRST_EVENT_STEP) / 2;

    if (step == 0)
        write_initialize(agent, (struct pmclog_initialize *)record);
    else if (step == 1)
        write_writer(agent, record);
    else if (step == 2)
        extension_write(record, EXTENSION_CPU, &agent->cpus[0]->description,
                        sizeof(struct cpu_description), session->start_tsc);
    else if (event >= session->options.event_count)
        return false;
    else if ((step - FIRST_EVENT_STEP) % 2 == 0)
        write_allocate(session, event, (struct pmclog_allocate_named *)record);
    else
        write_event(session, event, record);
    return true;
}

/* Returns false if there is nothing to say. */
static bool write_account(const struct cpu *cpu, uint32_t event, enum account account,
                          struct pmclog_header *record)
{
    const uint64_t end = cpu->agent->session.end_tsc;
    struct shared_tally *tally = samples_tally(&cpu->log, event);

    if (cpu->role != ROLE_ENLISTED)
        return false;
    if (account == ACCOUNT_DROPS) {
        if (tally->dropped == tally->reported)
            return false;
        shared_make_drop(record, event, cpu->index, tally->dropped - tally->reported, end);
        tally->reported = tally->dropped;
    } else if (account == ACCOUNT_COUNTS) {
        const struct extension_counts counts = {event_pmcid(event), (uint16_t)cpu->index, true,
                                                cpu->counts[event]};

        extension_write(record, EXTENSION_COUNTS, &counts, sizeof counts, end);
    } else if (account == ACCOUNT_TOTALS) {
        shared_make_totals(record, event, cpu->index, tally, end);
    } else {
        const struct extension_overhead overhead = {cpu->index, cpu->load.busy, cpu->load.longest};

        extension_write(record, EXTENSION_OVERHEAD, &overhead, sizeof overhead, end);
        return event == 0;
    }
    return true;
}

static bool write_epilogue(const struct agent *agent, struct journal *journal,
                           struct pmclog_header *record)
{
    const struct session *session = &agent->session;
    const uint32_t events = session->options.event_count;
    const uint32_t accounts = agent->setup.cpu_count * events * ACCOUNTS;
    struct message text = {0};

    while (journal->step < accounts) {
        const uint32_t step = journal->step++;

        if (write_account(agent->cpus[step / ACCOUNTS / events], step / ACCOUNTS % events,
                          step % ACCOUNTS, record))
            return true;
    }
    if (journal->step == accounts && !journal->refused)
        journal->step++;
    switch (journal->step++ - accounts) {
    case 0:
        message_add(&text,
                    "%lu image, thread or mark records found no room; give the agent more memory",
                    journal->refused);
        write_message(record, MESSAGE_ERROR, text.text, session->end_tsc);
        return true;
    case 1:
        extension_write(record, EXTENSION_EXIT, &session->exit, sizeof session->exit,
                        session->end_tsc);
        return true;
    case 2:
        *record = pmclog_make_header(PMCLOG_CLOSE, sizeof *record, session->end_tsc);
        return true;
    default:
        return false;
    }
}

bool write_bookend(void *context, struct journal *journal, struct pmclog_header *record)
{
    return journal->part == JOURNAL_PREAMBLE ? write_preamble(context, journal->step++, record)
                                             : write_epilogue(context, journal, record);
}
