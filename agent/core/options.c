#include "agent/core/options.h"

#include "format/shared_buffer.h"

enum option {
    SAMPLE,
    COUNT,
    PERIOD,
    FREQUENCY,
    SOURCE,
    DEPTH,
    INTERVAL,
    DURATION,
    SEED,
    USER_STACKS,
    PER_THREAD,
    LOG_SWITCHES,
    RAW,
    IDLE,
    SELFTEST,
    HELP,
    LINK,
    FILE_NAME,
    BUFFER,
    RING,
    SERIAL,
    BAUD,
    OPTION_COUNT,
    FIRST_FLAG = USER_STACKS,
    LAST_FLAG = HELP,
    FIRST_SETUP = RAW,
};

static const char names[OPTION_COUNT][15] = {
    "-e",           "-s",
    "-n",           "-F",
    "--source",     "--depth",
    "--interval",   "--duration",
    "--seed",       "--user-stacks",
    "--per-thread", "--log-switches",
    "--raw",        "--idle",
    "--selftest",   "--help",
    "--link",       "-o",
    "--buffer",     "--ring",
    "--serial",     "--baud",
};

static bool add_events(struct session_options *session, struct span list, bool sampled,
                       struct message *why)
{
    do {
        const size_t length = event_list_first(list.text, list.length);
        struct session_event *event = &session->events[session->event_count];

        if (session->event_count == MAX_EVENTS)
            return message_add(why, "too many events: a session holds %u", MAX_EVENTS);
        *event = (struct session_event){
            .sampled = sampled, .period = session->period, .frequency = session->frequency};

        const enum event_error error = event_spec_parse(&event->spec, list.text, length);

        if (error)
            return message_add(why, "'%.*s' %s", (int)length, list.text, event_error_text(error));
        session->event_count++;
        list.text += length + (length < list.length);
        list.length -= length + (length < list.length);
    } while (list.length);
    return true;
}

/* Sets `*chosen` to the index of `word` among the blank-separated `choices`. */
static bool choose(struct span word, const char *choices, unsigned *chosen)
{
    struct span rest = span_of(choices);
    char choice[8];

    for (*chosen = 0; rest.length; ++*chosen) {
        span_copy(choice, sizeof choice, span_split(&rest, ' '));
        if (span_is(word, choice))
            return true;
    }
    return false;
}

static bool set_number(uint32_t *field, struct span word, uint32_t least, uint32_t most)
{
    uint64_t number;

    if (!span_to_number(word, &number) || number < least || number > most)
        return false;
    *field = (uint32_t)number;
    return true;
}

static bool set_session_option(struct session_options *session, enum option option,
                               struct span word)
{
    unsigned choice;

    switch (option) {
    case PERIOD:
        session->frequency = 0;
        return span_to_number(word, &session->period) && session->period;
    case FREQUENCY:
        session->period = 0;
        return set_number(&session->frequency, word, 1, 1000000);
    case SOURCE:
        if (!choose(word, "auto pmu timer", &choice))
            return false;
        session->source = (enum sample_source)choice;
        return true;
    case DEPTH:
        return set_number(&session->depth, word, 1, PMCLOG_MAX_FRAMES);
    case INTERVAL:
        return set_number(&session->interval_ms, word, 1, INT32_MAX);
    case DURATION:
        return set_number(&session->duration_ms, word, 1, INT32_MAX);
    case SEED:
        return set_number(&session->seed, word, 0, UINT32_MAX);
    default:
        session->user_stacks |= option == USER_STACKS;
        session->log_switches |= option == LOG_SWITCHES;
        session->per_thread |= option != USER_STACKS;
        return true;
    }
}

static bool set_setup_option(struct setup_options *setup, enum option option, struct span word)
{
    unsigned choice;

    switch (option) {
    case LINK:
        if (!choose(word, "auto shm serial file", &choice))
            return false;
        setup->link = (enum link_kind)choice;
        return true;
    case FILE_NAME:
        setup->link = LINK_FILE;
        setup->file = word;
        return word.length;
    case BUFFER:
        setup->link = LINK_SHARED;
        return span_to_number(span_split(&word, ','), &setup->buffer_address) &&
               span_to_number(word, &setup->buffer_size) && setup->buffer_address &&
               setup->buffer_address % 8 == 0;
    case RING:
        return set_number(&setup->ring_size, word, SHARED_MIN_RING, SHARED_MAX_RING) &&
               !(setup->ring_size & (setup->ring_size - 1));
    case SERIAL:
        setup->link = LINK_SERIAL;
        setup->serial_port = word;
        return true;
    case BAUD:
        return set_number(&setup->baud, word, 50, 100000000);
    default:
        setup->raw |= option == RAW;
        setup->idle |= option == IDLE;
        setup->selftest |= option == SELFTEST;
        setup->help |= option == HELP;
        return true;
    }
}

static bool parse_option(struct span name, struct span *text, struct session_options *session,
                         struct setup_options *setup, struct message *why)
{
    enum option option = 0;
    struct span word = {0};

    while (option < OPTION_COUNT && !span_is(name, names[option]))
        option++;
    if (option == OPTION_COUNT || (option >= FIRST_SETUP && !setup))
        return message_add(why, "there is no option '%.*s' here", SPAN_ARGS(name));
    if ((option < FIRST_FLAG || option > LAST_FLAG) && !span_next_word(text, &word))
        return message_add(why, "%s needs a value", names[option]);
    if (option == SAMPLE || option == COUNT)
        return add_events(session, word, option == SAMPLE, why);
    if (option >= FIRST_SETUP ? set_setup_option(setup, option, word)
                              : set_session_option(session, option, word))
        return true;
    return message_add(why, "'%.*s' is not a value that %s takes", SPAN_ARGS(word), names[option]);
}

bool agent_options_parse(struct span *text, struct session_options *session,
                         struct setup_options *setup, struct message *why)
{
    struct span rest = *text, name;

    while (span_next_word(&rest, &name) && name.length && name.text[0] == '-') {
        if (!parse_option(name, &rest, session, setup, why))
            return false;
        *text = rest;
    }
    return true;
}

bool agent_options_parse_all(struct span text, struct session_options *session,
                             struct setup_options *setup, struct message *why)
{
    struct span extra;

    return agent_options_parse(&text, session, setup, why) &&
           (!span_next_word(&text, &extra) ||
            message_add(why, "'%.*s' is not an option", SPAN_ARGS(extra)));
}
