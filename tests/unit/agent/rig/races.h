/*
 * Checks each access against the rules of C11. Two actors race if they touch the same byte, one of
 * them writes, not both are atomic, and no release and acquire lies between them. This finds a race
 * whether or not the schedule made it do harm.
 */
#ifndef TESTS_UNIT_AGENT_RIG_RACES_H
#define TESTS_UNIT_AGENT_RIG_RACES_H

#include <stdbool.h>
#include <stddef.h>

enum access {
    ACCESS_READ = 0,
    ACCESS_WRITE = 1,
    ACCESS_ATOMIC = 2,
    ACCESS_ACQUIRE = 4,
    ACCESS_RELEASE = 8,
};

/* Forgets all accesses so far, and checks those of the first `cpu_count` actors from now on. */
void races_begin(unsigned cpu_count);

/* Checks nothing, and forgets the ranges below. */
void races_end(void);

/* All that any actor has done comes before all that follows, as at a barrier. */
void races_synchronize(void);

/* Where races are part of the protocol. */
void races_ignore(const void *start, size_t size);

/* Any access is a fault. `what` names the memory. */
void races_forbid(const void *start, size_t size, const char *what);

/* Takes a step, and checks the access that follows it. `kind` is a set of enum access. */
void races_access(const volatile void *address, size_t size, unsigned kind);

#endif
