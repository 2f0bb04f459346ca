#include "agent/core/control.h"

#include "agent/core/requests.h"
#include "agent/core/session.h"

static bool start(struct agent *agent, struct span options, struct message *why)
{
    __builtin_memset(&agent->asked_options, 0, sizeof agent->asked_options);
    if (!agent_options_parse_all(options, &agent->asked_options, NULL, why) ||
        !session_start(agent, why))
        return false;
    session_pause(agent, false);
    return true;
}

static bool obey(struct agent *agent, struct span text, struct control_outcome *outcome)
{
    struct span verb = {0}, word;
    uint64_t cpu;

    span_next_word(&text, &verb);
    if (span_is(verb, "start"))
        return start(agent, text, &outcome->why);
    if (span_is(verb, "stop")) {
        if (!session_is_open(agent))
            return message_add(&outcome->why, "no counters are running");
        session_stop(agent, EXIT_STOPPED, 0);
        return true;
    }
    if (!span_is(verb, "status") || !span_next_word(&text, &word) || !span_to_number(word, &cpu) ||
        cpu >= agent->setup.cpu_count)
        return message_add(&outcome->why, "the agent knows no such request");
    outcome->cpu = (uint32_t)cpu;
    if (!cpu && session_is_open(agent))
        requests_post_to_all(agent, NOTHING_STALE);
    return true;
}

void control_carry_out(struct agent *agent, struct span request, struct control_outcome *outcome)
{
    *outcome = (struct control_outcome){0};
    outcome->ok = obey(agent, request, outcome);
}

uint32_t control_make_reply(const struct agent *agent, const struct control_outcome *outcome,
                            struct control_reply *reply)
{
    const struct session_options *options = &agent->session.options;
    const struct cpu *cpu = agent->cpus[outcome->cpu];
    size_t length = outcome->why.length;

    __builtin_memset(reply, 0, sizeof *reply);
    reply->ok = outcome->ok;
    reply->running = session_is_open(agent);
    reply->has_timer = cpu->timer.ability == SOURCE_SAMPLES;
    reply->event_count = (uint8_t)options->event_count;
    reply->cpu_count = agent->setup.cpu_count;
    reply->cpu = cpu->description;
    __builtin_memcpy(reply->text, outcome->why.text, length);
    for (uint32_t i = 0; outcome->ok && i < options->event_count; i++) {
        const struct span name = span_of(options->events[i].spec.name);

        reply->counts[i] = cpu->role == ROLE_ENLISTED ? cpu->counts[i] : 0;
        __builtin_memcpy(reply->text + length, name.text, name.length);
        length += name.length;
        reply->text[length++] = '\n';
    }
    return (uint32_t)(offsetof(struct control_reply, text) + length + 1);
}

/* A late reader gets a new log of the same session. Each CPU then says what its periods are. */
static void repeat_log(struct agent *agent)
{
    agent->repeats++;
    each_cpu (cpu, agent)
        cpu->plain_until = 0;
    journal_open(&agent->journal, true);
}

void control_listen(struct agent *agent)
{
    const struct link_ops *link = agent->setup.link.ops;
    struct span request;

    if (link->wants_repeat && !journal_has_backlog(&agent->journal) &&
        link->wants_repeat(agent->link) && session_is_open(agent))
        repeat_log(agent);
    if (link->receive && link->receive(agent->link, &request)) {
        control_carry_out(agent, request, &agent->outcome);
        agent->owes_reply = true;
    }
}

void control_reply_if_owed(struct agent *agent)
{
    struct control_reply reply;

    if (!agent->owes_reply)
        return;
    agent->owes_reply = false;
    agent->setup.link.ops->reply(agent->link, &reply,
                                 control_make_reply(agent, &agent->outcome, &reply));
}
