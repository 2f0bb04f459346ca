/* Looks back through code for places where a function may start. */
#ifndef ARCH_X86_64_UNWIND_FUNCTION_START_H
#define ARCH_X86_64_UNWIND_FUNCTION_START_H

#include "arch/x86_64/unwind/space.h"

struct start_scan {
    uint64_t at;       /* the last place tried */
    uint64_t floor;    /* nothing below this is tried */
    uint64_t prologue; /* the nearest byte from `at` up that could belong to a prologue */
};

enum start_kind {
    START_NOT_YET,    /* call again */
    START_NO_MORE,    /* the floor or the end of readable code */
    START_AFTER_CALL, /* only if that call never returns */
    START_AFTER_END,  /* after a return, a jump or padding */
};

enum {
    START_SCAN_BYTES = 16, /* the most that one call goes back */
    PROLOGUE_REACH = 24,   /* how far into a function its first push may be */
};

void start_scan_begin(struct start_scan *scan, uint64_t pc);

/* A candidate is in `scan->at`. */
enum start_kind start_scan_next(struct start_scan *scan, struct space_view *view);

#endif
