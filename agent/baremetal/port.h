/* The port for a program that links the agent and declares its own code and stacks. */
#ifndef AGENT_BAREMETAL_PORT_H
#define AGENT_BAREMETAL_PORT_H

#include "agent/agent.h"
#include "pmckit.h"

enum {
    PORT_IMAGES = 64,
    PORT_STACKS = MAX_CPUS + 64
};

struct port {
    bool has_agent; /* NMIs may be served */
    bool ready;     /* calls may be made */
    bool own_nmi_handler;
    uint32_t next_cpu;
    struct message error;
    struct unwind_space space;
    struct address_range code[PORT_IMAGES];
    struct stack_range stacks[PORT_STACKS];
};

extern struct port port;

/* Clears the last error and returns where the next goes; or NULL if the agent is not there. */
struct message *port_begin_call(void);

/* As agent_options_parse, but every word must be an option. */
bool port_parse(struct span text, struct session_options *wanted, struct setup_options *setup,
                struct message *why);

struct stack_range port_stack_range(struct pmckit_range stack);

/* Callers hold the agent's lock. */
bool port_add_code(struct pmckit_range code, struct message *why);
void port_remove_code(struct pmckit_range code);
bool port_add_stack(struct pmckit_range stack, struct message *why);

#endif
