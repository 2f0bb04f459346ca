/* A record that only the tests' build of the agent writes: part of the stack at the next sample. */
#ifndef TESTS_FULL_COPIES_STACK_COPY_H
#define TESTS_FULL_COPIES_STACK_COPY_H

#include "format/extension.h"

#define EXTENSION_STACK_COPY ((enum extension_kind)0x7F00)

enum {
    STACK_COPY_WORDS = 256
};

struct PACKED stack_copy {
    uint64_t pc, rsp, rbp;
    uint32_t first; /* the index of the first word here, counted from rsp */
    uint32_t total; /* from rsp to the end of the stack */
    uint64_t words[];
};

#endif
