/*
 * The agent's options, as text: from the launcher's command line, QEMU's fw_cfg, the API or a
 * control message. docs/manual/agent.md describes them.
 *
 * Session options say what to measure, and hold no address:
 *     -e EVENT, -s EVENT      sample, or only count, an event
 *     -n PERIOD, -F HZ        for the events that follow, and earlier ones that have neither
 *     --source auto|pmu|timer, --depth FRAMES, --interval MS, --duration MS, --seed N
 *     --user-stacks, --per-thread, --log-switches
 * Setup options say where the records go:
 *     --link shm|serial|file, -o FILE, --buffer ADDRESS,BYTES, --ring BYTES,
 *     --serial PORT, --baud N, --raw, --idle, --selftest, --help
 */
#ifndef AGENT_CORE_OPTIONS_H
#define AGENT_CORE_OPTIONS_H

#include "format/event_spec.h"
#include "format/extension.h"
#include "format/message.h"
#include "format/scan.h"

struct session_event {
    struct event_spec spec;
    bool sampled;
    uint64_t period;    /* 0 if not given */
    uint32_t frequency; /* 0 if not given */
};

struct session_options {
    /* With none, the agent samples cycles if the PMU can, and otherwise time. */
    struct session_event events[MAX_EVENTS];
    uint32_t event_count;
    uint64_t period;           /* the last -n, unless a -F followed it */
    uint32_t frequency;        /* the last -F, unless a -n followed it */
    enum sample_source source; /* SOURCE_NONE lets the events decide */
    uint32_t depth;            /* the most frames in a sample; 0 for all that fit */
    uint32_t interval_ms;      /* between COUNTS records; 0 for the end only */
    uint32_t duration_ms;      /* stop after this much target time; 0 for never */
    uint32_t seed;             /* of the jitter */
    bool user_stacks;
    bool per_thread; /* keep each thread's counts */
    bool log_switches;
};

enum link_kind {
    LINK_AUTO,
    LINK_SHARED,
    LINK_SERIAL,
    LINK_FILE,
};

/* The spans point into the parsed text, and are empty when the option was not given. */
struct setup_options {
    enum link_kind link;
    struct span file;
    uint64_t buffer_address;
    uint64_t buffer_size;
    uint32_t ring_size;
    struct span serial_port; /* the UART's driver reads it */
    uint32_t baud;
    bool raw;  /* plain pmclog on the serial line */
    bool idle; /* wait for a start command */
    bool selftest;
    bool help;
};

/*
 * Parse options up to the first word that is not one, and leave the rest in `text`. With `setup`
 * NULL, setup options are refused. The caller zeroes both structures, or fills them with defaults.
 */
bool agent_options_parse(struct span *text, struct session_options *session,
                         struct setup_options *setup, struct message *why);

/* The same, for a text in which every word must belong to an option. */
bool agent_options_parse_all(struct span text, struct session_options *session,
                             struct setup_options *setup, struct message *why);

#endif
