/*
 * What pmclog lacks, carried in long user-data records that stock readers skip.
 *
 * A log from the agent runs: initialize, WRITER, CPU; for each event a named allocate and EVENT;
 * for each image a map-in and IMAGE; then samples mixed with further records; then COUNTS and
 * TOTALS for each CPU and event, EXIT and close. Readers skip kinds that they do not know, and
 * bytes past the end of a payload that they do know.
 */
#ifndef FORMAT_EXTENSION_H
#define FORMAT_EXTENSION_H

#include "format/pmclog.h"

#include <stdbool.h>

enum {
    EXTENSION_SIGNATURE = 0x4B50, /* "PK" */
    EXTENSION_VERSION = 2,        /* the log format version */
    MAX_EVENTS = 8,
    MAX_CPUS = 256,
};

enum extension_kind {
    EXTENSION_WRITER = 1,  /* struct extension_writer */
    EXTENSION_CPU = 2,     /* format/cpu_description.h */
    EXTENSION_EVENT = 3,   /* struct extension_event */
    EXTENSION_PERIOD = 4,  /* struct extension_period */
    EXTENSION_IMAGE = 5,   /* format/image_record.h; a map-out or an overlapping image ends it */
    EXTENSION_SYMBOLS = 6, /* format/image_record.h; written by the host */
    EXTENSION_CALL_TARGET = 7,    /* an array of struct extension_call_target */
    EXTENSION_MARK = 8,           /* struct extension_mark */
    EXTENSION_COUNTS = 9,         /* struct extension_counts */
    EXTENSION_TOTALS = 10,        /* struct extension_totals */
    EXTENSION_MESSAGE = 11,       /* struct extension_message */
    EXTENSION_EXIT = 12,          /* struct extension_exit */
    EXTENSION_THREAD_COUNT = 13,  /* struct extension_thread_count */
    EXTENSION_OVERHEAD = 14,      /* struct extension_overhead */
    EXTENSION_HIDDEN_SAMPLE = 15, /* a callchain without its header; written by the host */
};

struct PACKED extension_header {
    struct pmclog_header header; /* PMCLOG_USER_DATA */
    uint16_t kind;               /* enum extension_kind */
    uint16_t signature;
    uint32_t payload_length; /* without padding */
};

enum {
    EXTENSION_MAX_PAYLOAD = PMCLOG_MAX_RECORD - sizeof(struct extension_header)
};

enum sample_source {
    SOURCE_NONE = 0, /* the agent could not start; a message says why */
    SOURCE_PMU = 1,
    SOURCE_TIMER = 2,
};

enum writer_flags {
    WRITER_EMULATED_PMU = 0x1,
    WRITER_VIRTUAL = 0x2,     /* under a hypervisor */
    WRITER_REPEATED = 0x8,    /* sent again for a late reader, who has missed some samples */
    WRITER_WHOLE_BOOT = 0x10, /* a resident agent; `start_tsc` is how much of the boot it missed */
};

struct PACKED extension_writer {
    uint16_t version; /* EXTENSION_VERSION */
    uint16_t source;  /* enum sample_source */
    uint16_t flags;   /* enum writer_flags */
    uint16_t cpu_count;
    uint64_t start_tsc;   /* when the session began; the TSC counts from reset */
    char source_name[24]; /* such as "HPET" or "Intel v4" */
    char agent_version[12];
};

enum event_flags {
    EVENT_SAMPLED = 0x1, /* else it is only counted */
    EVENT_IS_TIME = 0x2, /* periods and counts are nanoseconds */
};

struct PACKED extension_event {
    uint32_t pmcid;
    uint32_t flags;     /* enum event_flags */
    uint64_t period;    /* events a sample, until a PERIOD record says otherwise */
    uint32_t frequency; /* samples a second asked for, or 0 for a fixed period */
};

enum period_reason {
    PERIOD_FREQUENCY = 1, /* to hold the frequency asked for */
    PERIOD_THROTTLED = 2, /* sampling was starving the target */
    PERIOD_LINK = 3,      /* the link could not keep up */
    PERIOD_RESTORED = 4,  /* back at what was asked for */
};

/* Each later sample of this event on this CPU stands for `period` events. */
struct PACKED extension_period {
    uint32_t pmcid;
    uint16_t cpu;
    uint16_t reason; /* enum period_reason */
    uint64_t period;
};

/* A direct call that the unwinder met: it shows where a function without a symbol starts. */
struct PACKED extension_call_target {
    uint64_t return_address;
    uint64_t target;
};

enum mark_kind {
    MARK_INSTANT = 0,
    MARK_BEGIN = 1,
    MARK_END = 2,
};

struct PACKED extension_mark {
    uint16_t kind; /* enum mark_kind */
    uint16_t cpu;
    char name[]; /* ends in NUL */
};

/* Events counted on one CPU since the session began, at each interval and at the end. */
struct PACKED extension_counts {
    uint32_t pmcid;
    uint16_t cpu;
    uint16_t final;
    uint64_t value;
};

/* One thread's total of an event, when the thread or the session ends. */
struct PACKED extension_thread_count {
    uint32_t pmcid;
    uint32_t tid;
    int32_t pid;
    uint64_t value;
};

/* The agent's own tally for the session. A whole log holds taken - dropped samples. */
struct PACKED extension_totals {
    uint32_t pmcid;
    uint32_t cpu;
    uint64_t taken;
    uint64_t dropped;
};

/* TSC ticks in one CPU's handler, without entry and exit. The total has postponed walks too. */
struct PACKED extension_overhead {
    uint32_t cpu;
    uint64_t total;
    uint64_t longest;
};

enum message_severity {
    MESSAGE_NOTE = 0,
    MESSAGE_ERROR = 1,
};

struct PACKED extension_message {
    uint32_t severity; /* enum message_severity */
    char text[];       /* ends in NUL */
};

/* How a run ended. If a log has several of these records, the last one holds. */
enum exit_reason {
    /* The agent writes these. */
    EXIT_STOPPED = 1,       /* by the API or a control message */
    EXIT_RETURNED = 2,      /* the program ended; `status` is its EFI status or exit code */
    EXIT_BOOT_SERVICES = 3, /* ExitBootServices */
    EXIT_POWERED_OFF = 4,   /* `status` is what ResetSystem got. Version 1: any kind of reset */
    EXIT_DURATION = 5,      /* the time asked for is over */
    EXIT_AGENT_ERROR = 6,   /* the agent refused its options or could not load the program */
    EXIT_RESET = 7,         /* the machine was rebooted; `status` as for a power-off */

    /* Only the host can see these. */
    EXIT_CRASHED = 8,          /* `status` is an enum crash_vector, and `address` the place */
    EXIT_TIMED_OUT = 9,        /* the host's time limit passed */
    EXIT_INTERRUPTED = 10,     /* by the user, before the end that was asked for */
    EXIT_TEXT_SEEN = 11,       /* the console printed the text of --until */
    EXIT_NOTHING_TO_BOOT = 12, /* the firmware ran out of things to try */
    EXIT_TEXT_MISSED = 13,     /* the target ended well, but before the text of --until */
};

/* 0 to 31 are the CPU's exceptions. */
enum crash_vector {
    CRASH_TRIPLE_FAULT = 256,
    CRASH_UNKNOWN = 257,
};

struct PACKED extension_exit {
    uint32_t reason; /* enum exit_reason */
    uint64_t status;
    uint64_t address; /* 0 if unknown. Version 1 ends before this field */
};

/* One id serves an event on all CPUs, so stock readers merge them. Its low byte is the index. */
static inline uint32_t event_pmcid(unsigned index)
{
    return 0xFFF00700u | index;
}

static inline size_t extension_length(size_t payload_length)
{
    return pmclog_padded(sizeof(struct extension_header) + payload_length);
}

/* Fill in the header and the padding. The record has room for extension_length() bytes. */
static inline void *extension_begin(void *record, enum extension_kind kind, size_t payload_length,
                                    uint64_t tsc)
{
    const size_t length = extension_length(payload_length);
    struct extension_header *extension = record;

    __builtin_memset((uint8_t *)record + length - 4, 0, 4);
    extension->header = pmclog_make_header(PMCLOG_USER_DATA, length, tsc);
    extension->kind = (uint16_t)kind;
    extension->signature = EXTENSION_SIGNATURE;
    extension->payload_length = (uint32_t)payload_length;
    return extension + 1;
}

static inline void extension_write(void *record, enum extension_kind kind, const void *payload,
                                   size_t length, uint64_t tsc)
{
    __builtin_memcpy(extension_begin(record, kind, length, tsc), payload, length);
}

/* The record as an extension whose payload lies within it, or NULL. */
static inline const struct extension_header *extension_of(const struct pmclog_header *record)
{
    const struct extension_header *extension = (const struct extension_header *)record;

    if (record->type != PMCLOG_USER_DATA || record->length < sizeof *extension ||
        extension->signature != EXTENSION_SIGNATURE ||
        extension->payload_length > record->length - sizeof *extension)
        return NULL;
    return extension;
}

/* The payload, if the record is of this kind and the payload has `least` bytes; else NULL. */
static inline const void *extension_payload(const struct pmclog_header *record,
                                            enum extension_kind kind, size_t least)
{
    const struct extension_header *extension = extension_of(record);

    if (!extension || extension->kind != kind || extension->payload_length < least)
        return NULL;
    return extension + 1;
}

/* Copies an exit record of any version. False, with `*exit` unchanged, for any other record. */
static inline bool extension_read_exit(const struct pmclog_header *record,
                                       struct extension_exit *exit)
{
    const size_t least = offsetof(struct extension_exit, address);
    const void *payload = extension_payload(record, EXTENSION_EXIT, least);

    if (!payload)
        return false;
    exit->address = 0;
    __builtin_memcpy(exit, payload,
                     extension_payload(record, EXTENSION_EXIT, sizeof *exit) ? sizeof *exit
                                                                             : least);
    return true;
}

#endif
