#include "host/target/target.h"

#include "format/control.h"
#include "host/cli/command.h"
#include "host/target/qemu/program.h"
#include "host/util/diag.h"
#include "host/util/memory.h"

bool target_is_booted(const struct target_request *request)
{
    return request->name ? program_kind(request->name) != PROGRAM_NONE : request->boot.disk != NULL;
}

struct source *target_connect(const char *name, const struct source_options *options)
{
    name = name ? name : getenv("PMCKIT_TARGET");
    if (!name || !*name)
        usage_error("no target is named, and PMCKIT_TARGET is not set");
    return source_open(name, options);
}

void target_ask(struct source *source, const char *request, struct control_reply *reply)
{
    if (!source->can_request)
        diag_fail(EX_USAGE,
                  "%s: has no way back to the target, so it cannot be told what to measure",
                  source->name);
    if (!source_request(source, request, reply))
        diag_fail(EX_UNAVAILABLE,
                  "%s: the agent does not answer. On a console's port it listens only with "
                  "--serial PORT,control",
                  source->name);
    if (!reply->ok)
        diag_fail(EX_UNAVAILABLE, "%s: %s", source->name, reply->text);
}

size_t target_describe(struct source *source, struct cpu_description cpus[EVENT_CORE_TYPES],
                       struct control_reply *first)
{
    struct control_reply reply;
    size_t count = 1;

    target_ask(source, "status 0", first);
    cpus[0] = first->cpu;
    for (uint32_t cpu = 1; cpu < first->cpu_count && count == 1 && (cpus[0].flags & CPU_IS_HYBRID);
         cpu++) {
        char *request = xasprintf("status %u", cpu);

        target_ask(source, request, &reply);
        if (reply.cpu.kind != PMU_NONE && reply.cpu.core_id != cpus[0].core_id)
            cpus[count++] = reply.cpu;
        free(request);
    }
    return count;
}

/* What an earlier session left unread must not pass for the new one's log. */
static void discard_old_records(struct source *source)
{
    const struct pmclog_header *record;
    double quiet_since = monotonic_seconds(), deadline = quiet_since + 10;

    while (monotonic_seconds() < MIN(quiet_since + 0.15, deadline)) {
        if (source->operations->next(source, 10, &record) == SOURCE_RECORD)
            quiet_since = monotonic_seconds();
    }
}

void target_start(struct source *source, const struct target_request *request)
{
    struct cpu_description cpus[EVENT_CORE_TYPES];
    struct control_reply reply;
    size_t count = target_describe(source, cpus, &reply);
    char *options = measurement_options(request, cpus, count, 0),
         *text = xasprintf("start %s", options);

    if (!reply.running)
        discard_old_records(source);
    target_ask(source, text, &reply);
    free(text);
    free(options);
}

struct source *target_open(const struct target_request *request)
{
    if (target_is_booted(request))
        return boot_target(request);

    struct source *source = target_connect(request->name, &request->link);
    const struct measurement *measurement = &request->measurement;
    struct measurement named = *measurement;
    struct control_reply reply;

    /* With nothing named, an idle agent is started, and any other listened to. */
    named.usual_counts = false;
    if (measurement_is_asked(&named) ||
        (source_request(source, "status 0", &reply) && !reply.running &&
         (measurement->usual_counts || !reply.event_count))) {
        target_start(source, request);
        source->owns_session = true;
    } else if (request->duration > 0) {
        source->stop_time = monotonic_seconds() + request->duration;
    }
    return source;
}
