/* An event as the user spells it. The agent's options, control messages and the host all pass
 * events as text and share this parser. Letter case does not matter.
 *
 *   cycles   inst_retired.any   time            a generic or fixed-counter name
 *   r412e                                       the event-select bits, in hex
 *   event=0x2e,umask=0x41   cpu/event=0x2e/     the same, by field
 *   cycles:k   cycles,os   r412e,cmask=1,inv    with modifiers
 *
 * The agent knows no vendor names. The host rewrites them (host/events/events.h) into
 *
 *   config=0x3f24,counters=0xf,name=l2_rqsts.miss
 *   core=0x40000000,config=0x3f24,core=0x20000000,config=0x124,name=...    on a hybrid CPU
 */
#ifndef FORMAT_EVENT_SPEC_H
#define FORMAT_EVENT_SPEC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "format/cpu_description.h"
#include "format/event_kind.h"

#define EVENT_NAME_SIZE     64  /* with the NUL; a longer spelling is cut to make the name */
#define EVENT_SPELLING_SIZE 256 /* with the NUL; holds anything that the host rewrites */
#define EVENT_CORE_TYPES    3

struct event_encoding {
    uint64_t select;   /* without SELECT_INT and SELECT_ENABLE */
    uint64_t counters; /* those that can count it (COUNTER_GENERAL, COUNTER_FIXED) */
};

struct event_spec {
    char name[EVENT_NAME_SIZE]; /* for reports: the name= term, or the spelling in lower case */
    enum event_kind kind;
    uint64_t modifiers; /* SELECT_RINGS (both, unless one was named) and SELECT_QUALIFIERS */
    unsigned raw_count; /* EVENT_RAW only */
    struct raw_event {
        uint32_t core_id; /* 0: any core. A native model of 0: any core of that type */
        struct event_encoding encoding; /* counters 0: by the built-in constraints */
    } raw[EVENT_CORE_TYPES];
};

enum event_error {
    EVENT_OK,
    EVENT_UNKNOWN_NAME, /* perhaps a vendor's name: the host can look it up */
    EVENT_BAD_MODIFIER,
    EVENT_BAD_VALUE,
    EVENT_NOT_ON_THIS_CPU,
    EVENT_NOT_ON_THIS_CORE, /* another core type of this hybrid CPU has it */
    EVENT_NOT_EMULATED,
    EVENT_RESERVED_BITS,
};

/* Parses exactly `length` bytes, which need no NUL. */
enum event_error event_spec_parse(struct event_spec *spec, const char *text, size_t length);

/* The length of the first event in a list such as "cycles,event=0x2e,umask=0x41,branches". */
size_t event_list_first(const char *text, size_t length);

/* The select value and the counters for `spec` on `cpu`. */
enum event_error event_encode(const struct event_spec *spec, const struct cpu_description *cpu,
                              struct event_encoding *encoding);

/* Whether `cpu` can count the generic event, on any counter. */
bool event_available(enum event_kind kind, const struct cpu_description *cpu);

/* The names of a generic event, the usual one first, separated by NULs and ended by two. */
const char *event_kind_names(enum event_kind kind);

/* A phrase that follows the event's name: "is not a known event". */
const char *event_error_text(enum event_error error);

#endif
