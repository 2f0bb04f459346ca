/*
 * Runs a few actors, such as CPUs, in one thread and one step at a time. A step is any access to
 * memory that the agent's code makes, other than to its stack: see accesses.c. Before each step, a
 * schedule may deliver an NMI or let another actor run.
 */
#ifndef TESTS_UNIT_AGENT_RIG_STEPPER_H
#define TESTS_UNIT_AGENT_RIG_STEPPER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MOST_ACTORS = 5
};

struct stepper_plan {
    unsigned actor_count;
    void (*script)(unsigned actor); /* the run ends when actor 0's returns */
    void (*handle_nmi)(unsigned actor);
    void (*before_step)(unsigned actor);
};

/* Returns the first fault, or NULL. */
const char *stepper_run(const struct stepper_plan *plan);

/* Ends the run. Outside one, it aborts. */
_Noreturn void stepper_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define EXPECT(condition)                                                                          \
    ((condition) ? (void)0 : stepper_fail("%s:%d: expected %s", __FILE__, __LINE__, #condition))

unsigned stepper_actor(void);
bool stepper_is_in_nmi(unsigned actor);
bool stepper_has_nmi(unsigned actor); /* pending, or in its handler */

/* Whether an access here is a step. */
bool stepper_watches(const void *address);
void stepper_step(void);

/* The actor takes it before its next step, unless it is in a handler already. */
void stepper_raise_nmi(unsigned actor);

/* Lets the next actor in turn run, or a chosen one. */
void stepper_pass(void);
void stepper_switch_to(unsigned actor);

/* One turn of a wait: every other actor gets to run. */
void stepper_wait(void);

/* A frozen actor takes no steps and no NMIs. */
void stepper_freeze(unsigned actor, bool frozen);

#endif
