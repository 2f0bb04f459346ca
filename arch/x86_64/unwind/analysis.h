/*
 * Derives the rule for one address from the code alone. It first runs forward to a return. If no
 * path returns, it looks back for the function's start and runs from there to the address. A rule
 * counts only if the live stack bears it out. The work can be spread over several samples.
 */
#ifndef ARCH_X86_64_UNWIND_ANALYSIS_H
#define ARCH_X86_64_UNWIND_ANALYSIS_H

#include "arch/x86_64/unwind/function_start.h"
#include "arch/x86_64/unwind/path.h"
#include "arch/x86_64/unwind/rule_cache.h"

enum {
    WAITING_PATHS = 16,  /* a power of two */
    VISITED_JUMPS = 512, /* a power of two */
};

enum analysis_phase {
    PHASE_FORWARD,
    PHASE_SCAN,
    PHASE_REPLAY,
};

/* All zeros is ready for analysis_begin(). */
struct analysis {
    uint64_t pc;
    bool interrupted;
    bool has_path;
    enum analysis_phase phase;
    struct path path;

    /* The arms not taken yet, as a ring: the likeliest is last. */
    struct path waiting[WAITING_PATHS];
    uint32_t first_waiting, waiting_count;

    uint32_t visited[VISITED_JUMPS]; /* an address's low bits, then `generation` */
    uint32_t visited_count;
    uint8_t generation;

    uint32_t steps; /* since the search last began anew */
    uint32_t earlier_steps;
    struct start_scan scan;
    enum start_kind start_kind;
    bool saw_prologue;
    uint32_t failed_starts;

    struct rule rule; /* the result, or until then the best guess */
    uint8_t confidence;
};

/* The frame at the analysed address, and what else an analysis may consult. */
struct analysis_context {
    struct space_view *view;
    struct rule_cache cache;
    const struct frame *frame;
};

void analysis_begin(struct analysis *analysis, uint64_t pc, bool interrupted);

/* False if the work ran out: call it again later, with any frame at the same address. */
bool analysis_run(struct analysis *analysis, struct analysis_context *context);

#endif
