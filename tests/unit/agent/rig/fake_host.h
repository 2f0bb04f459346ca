/* The host's side: it reads the records, holds each to the rules of a log, and sends requests. */
#ifndef TESTS_UNIT_AGENT_RIG_FAKE_HOST_H
#define TESTS_UNIT_AGENT_RIG_FAKE_HOST_H

#include "format/wire/frame.h"
#include "tests/unit/agent/rig/fake_machine.h"

struct host_account {
    uint64_t samples, dropped;
    uint64_t period, weight; /* `weight` is the sum of each sample's period */
    uint64_t final_count;
    bool has_totals;
};

struct fake_host {
    /* Of the open or the last log. */
    bool is_open, is_repeated;
    uint32_t event_count;
    bool has_code[FAKE_CODES];
    struct host_account accounts[MOST_ACTORS][MAX_EVENTS];
    struct extension_exit exit;

    /* Of all logs. */
    unsigned closed_logs, records[UINT8_MAX], extensions[UINT8_MAX];
    unsigned cut, unnamed, in_user_mode, period_reasons[PERIOD_RESTORED + 1];
    uint32_t last_tid, most_frames;
    uint32_t asked_depth; /* a test sets it, if a session has one */
    uint64_t thread_counts;
    struct message last_message;

    struct shared_reader reader;
    size_t wire_offset;
    struct frame_receiver receiver;
    uint32_t sequence, replied;
    struct control_reply reply;
};

extern struct fake_host host;

/* Reads all that there is now, by whichever link the agent has. */
void host_read(void);

/* As if a new host had come in the middle of a log. */
void host_rejoin(void);

/* Sends a request. With `again`, it has the last one's number. */
void host_send(const char *request, bool again);
bool host_has_reply(void);

#endif
