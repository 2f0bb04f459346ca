/* Follows one path through code, keeping each register as an offset from where the path began. */
#ifndef ARCH_X86_64_UNWIND_PATH_H
#define ARCH_X86_64_UNWIND_PATH_H

#include "arch/x86_64/unwind/rule.h"
#include "arch/x86_64/unwind/value.h"

struct path {
    uint64_t pc;
    struct value registers[REGISTER_COUNT];
    struct value rbp_home; /* where the path first stored the rbp that it began with */
    struct value call_rsp; /* at the call with the least on the stack, which may never return */
    bool after_call;       /* the last instruction was a call */
    bool grew;             /* the stack has grown since that call */
    bool shrank;           /* the latest change of rsp gave up stack */
};

enum flow {
    FLOW_ON,
    FLOW_PADDING, /* a NOP straight after a call, which may never return */
    FLOW_CALL,
    FLOW_BRANCH,
    FLOW_JUMP,
    FLOW_INDIRECT_JUMP,
    FLOW_RETURN,
    FLOW_INTERRUPT_RETURN,
    FLOW_END,
};

void path_begin(struct path *path, uint64_t pc);

/* Takes one instruction, whose bytes are at `code`. A branch or a jump gives its target. */
enum flow path_step(struct path *path, const uint8_t *code, uint64_t *target);

/* The rule for the path's start, given the rule that holds where it is now. */
bool path_rule_for_start(const struct path *path, struct rule here, struct rule *rule);

/* The rule for where the path is now, given that it began at the start of a function. */
bool path_rule_for_end(const struct path *path, bool interrupted, struct rule *rule);

#endif
