/*
 * A kernel with a few CPUs that links the library, and a host that reads it. A test is a script
 * that runs on CPU 0, and gives the other CPUs things to do.
 */
#ifndef TESTS_UNIT_AGENT_RIG_WORLD_H
#define TESTS_UNIT_AGENT_RIG_WORLD_H

#include "agent/baremetal/port.h"
#include "tests/unit/agent/rig/fake_host.h"
#include "tests/unit/agent/rig/races.h"

enum {
    WORLD_CPUS = MOST_ACTORS - 1,
    WORLD_HOST = WORLD_CPUS, /* an actor */
};

typedef void deed(void);

struct world {
    struct pmckit_config config; /* a test may change it before world_boot() */
    bool host_is_asleep;
    void (*schedule)(unsigned actor); /* if set, it is called before each step */
};

extern struct world world;
extern struct agent *const world_agent;

/* Runs the script on a new machine. Returns the first fault, or NULL. */
const char *world_run(deed *script);

/* Sets the library up and attaches the first CPUs. The others exist, and stay unattached. */
void world_boot(const char *options, unsigned attached_cpus);

/* Has a CPU do something. The first returns at once, and the second waits for all such deeds. */
void world_begin_on(unsigned cpu, deed *what);
void world_join(void);
void world_do_on(unsigned cpu, deed *what);

/* A tick on this CPU. With chores, it is as if their time had come. */
void world_tick(uint64_t pc);
void world_tick_with_chores(void);

/* Sends a request, and has this CPU poll until the reply has come. Returns whether it says ok. */
bool world_ask(const char *request);

/* Waits until the host has read all that it can. */
void world_drain(void);

/* Exits, and checks that the log is whole and that the agent has left nothing behind. */
void world_exit(void);

struct pmckit_range world_code(enum fake_code code);
void world_attach(void);

#endif
