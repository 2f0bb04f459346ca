/*
 * What each part of a walk is charged against its limit. A unit is an instruction of the unwinder's
 * own, as gcc builds it for size. tests/bench/sampling.sh shows the worst NMI that results.
 */
#ifndef ARCH_X86_64_UNWIND_WORK_H
#define ARCH_X86_64_UNWIND_WORK_H

enum {
    WALK_WORK = 300,       /* beginning or resuming a walk that is not all plain frames */
    SAVE_WORK = 700,       /* saving and publishing one, besides a unit for each stack word */
    TAKEN_FRAME_WORK = 32, /* a plain frame; as much again to publish it */
    SAVED_FRAME_WORK = 70, /* besides, in a saved walk, unless it is the last stack's */
    FRAME_WORK = 550,      /* any other frame */
    MISS_WORK = 100,       /* besides, and besides its analysis, if it has no rule yet */

    STEP_WORK = 200,    /* an instruction */
    PADDING_WORK = 300, /* besides, near the end of readable code */
    FORK_WORK = 50,     /* a branch or a jump */
    RESUME_WORK = 30,   /* taking up its other arm */
    OFFER_WORK = 150,   /* making a rule of a path */
    CHECK_WORK = 240,   /* holding that against the stack */

    SCAN_WORK = 60, /* a stretch of the search for a function's start */
    SCAN_BYTE_WORK = 30,
    START_WORK = 230, /* a possible start */

    SEARCH_WORK = 90, /* for readable code */
    RANGE_WORK = 13,  /* each range that it passes */
    PAGE_WORK = 80,   /* each page that it asks about */
};

#endif
