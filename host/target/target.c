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

struct feed *target_connect(const char *name, const struct feed_options *options)
{
    name = name ? name : getenv("PMCKIT_TARGET");
    if (!name || !*name)
        usage_error("no target is named, and PMCKIT_TARGET is not set");
    return feed_open(name, options);
}

void target_ask(struct feed *feed, const char *request, struct control_reply *reply)
{
    if (!feed->can_request)
        diag_fail(EX_USAGE,
                  "%s: has no way back to the target, so it cannot be told what to measure",
                  feed->name);
    if (!feed_request(feed, request, reply))
        diag_fail(EX_UNAVAILABLE,
                  "%s: the agent does not answer. On a console's port it listens only with "
                  "--serial PORT,control",
                  feed->name);
    if (!reply->ok)
        diag_fail(EX_UNAVAILABLE, "%s: %s", feed->name, reply->text);
}

size_t target_describe(struct feed *feed, struct cpu_description cpus[EVENT_CORE_TYPES],
                       struct control_reply *first)
{
    struct control_reply reply;
    size_t count = 1;

    target_ask(feed, "status 0", first);
    cpus[0] = first->cpu;
    for (uint32_t cpu = 1; cpu < first->cpu_count && count == 1 && (cpus[0].flags & CPU_IS_HYBRID);
         cpu++) {
        char *request = xasprintf("status %u", cpu);

        target_ask(feed, request, &reply);
        if (reply.cpu.kind != PMU_NONE && reply.cpu.core_id != cpus[0].core_id)
            cpus[count++] = reply.cpu;
        free(request);
    }
    return count;
}

/* What an earlier session left unread must not pass for the new one's log. */
static void discard_old_records(struct feed *feed)
{
    const struct pmclog_header *record;
    double quiet_since = monotonic_seconds(), deadline = quiet_since + 10;

    while (monotonic_seconds() < MIN(quiet_since + 0.15, deadline)) {
        if (feed->operations->next(feed, 10, &record) == FEED_RECORD)
            quiet_since = monotonic_seconds();
    }
}

void target_start(struct feed *feed, const struct target_request *request)
{
    struct cpu_description cpus[EVENT_CORE_TYPES];
    struct control_reply reply;
    size_t count = target_describe(feed, cpus, &reply);
    char *options = measurement_options(request, cpus, count, 0),
         *text = xasprintf("start %s", options);

    if (!reply.running)
        discard_old_records(feed);
    target_ask(feed, text, &reply);
    free(text);
    free(options);
}

struct feed *target_open(const struct target_request *request)
{
    if (target_is_booted(request))
        return boot_target(request);

    struct feed *feed = target_connect(request->name, &request->link);
    const struct measurement *measurement = &request->measurement;
    struct measurement named = *measurement;
    struct control_reply reply;

    /* With nothing named, an idle agent is started, and any other listened to. */
    named.usual_counts = false;
    if (measurement_is_asked(&named) || (feed_request(feed, "status 0", &reply) && !reply.running &&
                                         (measurement->usual_counts || !reply.event_count))) {
        target_start(feed, request);
        feed->owns_session = true;
    } else if (request->duration > 0) {
        feed->stop_time = monotonic_seconds() + request->duration;
    }
    return feed;
}
