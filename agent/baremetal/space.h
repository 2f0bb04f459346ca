/* The code and the stacks that a kernel has declared: all that the unwinder may read. */
#ifndef AGENT_BAREMETAL_SPACE_H
#define AGENT_BAREMETAL_SPACE_H

#include "arch/x86_64/unwind/space.h"
#include "format/extension.h"
#include "format/message.h"
#include "pmckit.h"

enum {
    MOST_IMAGES = 64,
    MOST_STACKS = MAX_CPUS + 64
};

struct declared_space {
    struct unwind_space space;
    struct address_range code[MOST_IMAGES];
    struct stack_range stacks[MOST_STACKS];
};

/* `declared` is all zeros. */
void declared_init(struct declared_space *declared);

struct stack_range stack_range_of(struct pmckit_range stack);

/* Callers hold the agent's lock. NMIs on any CPU read the tables meanwhile. */
bool declare_code(struct declared_space *declared, struct pmckit_range code, struct message *why);
void undeclare_code(struct declared_space *declared, struct pmckit_range code);
bool declare_stack(struct declared_space *declared, struct pmckit_range stack, struct message *why);

#endif
