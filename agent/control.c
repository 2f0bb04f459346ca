#include "agent/control.h"

#include "agent/agent.h"
#include "agent/journal.h"
#include "agent/session.h"
#include "drivers/pmu/pmu.h"

static bool start(struct span text, struct message *why)
{
    static struct session_options options; /* too large for the NMI stack */
    struct span extra;

    __builtin_memset(&options, 0, sizeof options);
    if (!agent_options_parse(&text, &options, NULL, why))
        return false;
    if (span_next_word(&text, &extra))
        return message_add(why, "'%.*s' is not an option", SPAN_ARGS(extra));
    if (!session_start(&options, why))
        return false;
    session_pause(false);
    return true;
}

static bool carry_out(struct span text, uint64_t *cpu, struct message *why)
{
    struct span verb = {0}, word;

    span_next_word(&text, &verb);
    if (span_is(verb, "start"))
        return start(text, why);
    if (span_is(verb, "stop")) {
        if (!session.running)
            return message_add(why, "no counters are running");
        session_stop(EXIT_STOPPED, 0);
        return true;
    }
    if (!span_is(verb, "status") || !span_next_word(&text, &word) || !span_to_number(word, cpu) ||
        *cpu >= agent.geometry.cpu_count)
        return message_add(why, "the agent knows no such request");
    if (!*cpu)
        session_refresh_counts();
    return true;
}

uint32_t control_answer(const char *request, uint32_t size, struct control_reply *reply)
{
    struct message why = {0};
    uint64_t index = 0;
    const bool ok = carry_out((struct span){request, size}, &index, &why);
    const struct cpu *cpu = agent.cpus[ok ? index : 0];
    size_t length = ok ? 0 : why.length;

    *reply = (struct control_reply){
        .ok = ok,
        .running = session.running,
        .has_timer = cpu->timer.ability == SOURCE_SAMPLES,
        .event_count = (uint8_t)session.options.event_count,
        .cpu_count = agent.geometry.cpu_count,
        .cpu = *pmu_description(cpu->pmu.state),
    };
    __builtin_memcpy(reply->counts, cpu->counts, sizeof reply->counts);
    __builtin_memcpy(reply->text, why.text, length);
    for (uint32_t i = 0; ok && i < reply->event_count; i++) {
        const struct span name = span_of(session.options.events[i].spec.name);

        __builtin_memcpy(reply->text + length, name.text, name.length);
        length += name.length;
        reply->text[length++] = '\n';
    }
    return (uint32_t)(offsetof(struct control_reply, text) + length + 1);
}

/* A late reader gets a new log of the same session, with the periods that are in force. */
static void repeat_standing_records(void)
{
    journal_open(true);
    for (uint32_t index = 0; index < agent.geometry.cpu_count; index++) {
        for (uint32_t i = 0; i < session.options.event_count; i++) {
            struct pace *pace = &agent.cpus[index]->paces[i];

            pace->reason = PERIOD_FREQUENCY;
            pace->owes_period = pace->has_extra_work = true;
        }
    }
}

void control_serve_mailbox(void)
{
    struct shared_header *buffer = agent.buffer;
    const uint32_t sequence = __atomic_load_n(&buffer->request.sequence, __ATOMIC_ACQUIRE);
    const uint32_t repeat = __atomic_load_n(&buffer->repeat_request, __ATOMIC_ACQUIRE);

    if (repeat != agent.repeats_served && !agent.backlog) {
        agent.repeats_served = repeat;
        if (session.running)
            repeat_standing_records();
    }
    if (sequence != buffer->reply.sequence) {
        char request[CONTROL_MAX_MESSAGE];
        const uint32_t size = __atomic_load_n(&buffer->request.length, __ATOMIC_RELAXED);

        __builtin_memcpy(request, buffer->request.bytes, sizeof request);
        buffer->reply.length = control_answer(request, size <= sizeof request ? size : 0,
                                              (struct control_reply *)buffer->reply.bytes);
        __atomic_store_n(&buffer->reply.sequence, sequence, __ATOMIC_RELEASE);
    }
}
