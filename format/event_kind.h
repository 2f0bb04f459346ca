/* The generic events, and the bits that select an event on a counter. */
#ifndef FORMAT_EVENT_KIND_H
#define FORMAT_EVENT_KIND_H

#include <stdint.h>

/* The first seven are in the order of Intel's CPUID bits. */
enum event_kind {
    EVENT_CYCLES,
    EVENT_INSTRUCTIONS,
    EVENT_BUS_CYCLES,
    EVENT_CACHE_REFERENCES,
    EVENT_CACHE_MISSES,
    EVENT_BRANCHES,
    EVENT_BRANCH_MISSES,
    EVENT_SLOTS,
    EVENT_REF_CYCLES,
    EVENT_TIME, /* the timer source's only event; no PMU counts it */
    EVENT_RAW,
};

/* Event-select bits, the same on Intel and AMD. */
#define SELECT_EVENT      UINT64_C(0xff)
#define SELECT_UMASK      UINT64_C(0xff00)
#define SELECT_USR        (UINT64_C(1) << 16)
#define SELECT_OS         (UINT64_C(1) << 17)
#define SELECT_EDGE       (UINT64_C(1) << 18)
#define SELECT_INT        (UINT64_C(1) << 20)
#define SELECT_ENABLE     (UINT64_C(1) << 22)
#define SELECT_INVERT     (UINT64_C(1) << 23)
#define SELECT_CMASK      UINT64_C(0xff000000)
#define SELECT_EVENT_HIGH (UINT64_C(0xf) << 32)  /* AMD: event bits 11:8 */
#define SELECT_UMASK_HIGH (UINT64_C(0xff) << 40) /* Intel: umask bits 15:8 */
#define SELECT_RINGS      (SELECT_USR | SELECT_OS)
#define SELECT_QUALIFIERS (SELECT_EDGE | SELECT_INVERT | SELECT_CMASK)

#endif
