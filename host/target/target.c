#include "host/target/target.h"

#include "format/control.h"
#include "host/feed/open.h"
#include "host/target/qemu/boot.h"
#include "host/target/qemu/program.h"
#include "host/util/clock.h"
#include "host/util/memory.h"

bool target_is_booted(const struct target_request *request)
{
    return request->name ? program_kind(request->name) != PROGRAM_NONE : request->boot.disk != NULL;
}

struct feed *target_connect(const struct target_request *request, struct error *error)
{
    const char *name = request->name ? request->name : getenv("PMCKIT_TARGET");

    if (name && *name)
        return feed_open(name, &request->link, error);
    error_set(error, EX_USAGE, "no target is named, and PMCKIT_TARGET is not set");
    return NULL;
}

bool target_ask(struct feed *feed, const char *request, struct control_reply *reply)
{
    *reply = (struct control_reply){0};
    if (!feed->can_request)
        return error_set(feed->error, EX_USAGE,
                         "%s: has no way back to the target, so it cannot be told what to measure",
                         feed->name);
    if (!feed_request(feed, request, reply))
        return error_set(feed->error, EX_UNAVAILABLE,
                         "%s: the agent does not answer. On a console's port it listens only with "
                         "--serial PORT,control",
                         feed->name);
    return reply->ok || error_set(feed->error, EX_UNAVAILABLE, "%s: %s", feed->name, reply->text);
}

/* Returns how many core types there are, or 0 on failure. */
static size_t ask_for_cpus(struct feed *feed, struct cpu_description cpus[EVENT_CORE_TYPES],
                           struct control_reply *first)
{
    struct control_reply reply = {0};
    size_t count = 1;

    if (!target_ask(feed, "status 0", first))
        return 0;
    cpus[0] = first->cpu;
    for (uint32_t cpu = 1; cpu < first->cpu_count && count == 1 && (cpus[0].flags & CPU_IS_HYBRID);
         cpu++) {
        char *request = xasprintf("status %u", cpu);

        if (!target_ask(feed, request, &reply))
            count = 0;
        else if (reply.cpu.kind != PMU_NONE && reply.cpu.core_id != cpus[0].core_id)
            cpus[count++] = reply.cpu;
        free(request);
    }
    return count;
}

size_t target_describe(const struct target_request *request,
                       struct cpu_description cpus[EVENT_CORE_TYPES], struct error *error)
{
    struct control_reply reply = {0};
    struct feed *feed;
    size_t count = 0;

    if (request->boot.pmu) {
        count = events_describe_pmu(request->boot.pmu, cpus);
        if (!count)
            error_set(error, EX_USAGE, "there is no PMU '%s'", request->boot.pmu);
    } else if ((request->name || getenv("PMCKIT_TARGET")) &&
               (feed = target_connect(request, error))) {
        count = ask_for_cpus(feed, cpus, &reply);
        feed_close(feed);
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

bool target_start(struct feed *feed, const struct target_request *request)
{
    struct cpu_description cpus[EVENT_CORE_TYPES];
    struct control_reply reply = {0};
    size_t count = ask_for_cpus(feed, cpus, &reply);
    char *options = count ? measurement_options(request, cpus, count, 0, feed->error) : NULL;

    if (!options)
        return false;
    if (!reply.running)
        discard_old_records(feed);

    char *text = xasprintf("start %s", options);
    bool started = target_ask(feed, text, &reply);

    free(text);
    free(options);
    return started;
}

/* With nothing named, an idle agent is started, and any other listened to. */
static bool needs_starting(struct feed *feed, const struct measurement *measurement)
{
    struct measurement named = *measurement;
    struct control_reply reply;

    named.usual_counts = false;
    return measurement_is_asked(&named) ||
           (feed_request(feed, "status 0", &reply) && !reply.running &&
            (measurement->usual_counts || !reply.event_count));
}

struct feed *target_open(const struct target_request *request, struct error *error)
{
    if (target_is_booted(request))
        return boot_target(request, error);

    struct feed *feed = target_connect(request, error);

    if (!feed)
        return NULL;
    if (needs_starting(feed, &request->measurement))
        feed->owns_session = target_start(feed, request);
    else if (request->duration > 0)
        feed->stop_time = monotonic_seconds() + request->duration;
    if (!error->status)
        return feed;
    feed_close(feed);
    return NULL;
}
