/*
 * FreeBSD's pmclog records, version 10.0. docs/manual/log-format.md describes the format.
 * Records are only 4-aligned in a stream, so every structure is packed.
 */
#ifndef FORMAT_PMCLOG_H
#define FORMAT_PMCLOG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PACKED __attribute__((packed, may_alias))

#define PMCLOG_VERSION_9  0x09030000u
#define PMCLOG_VERSION_10 0x0A000000u
#define PMCLOG_NO_PMC     0xFFFFFFFFu

enum {
    PMCLOG_MAGIC = 0xEE,
    PMCLOG_MAX_RECORD = 4128, /* stock readers overrun a buffer beyond this */
    PMCLOG_MAX_FRAMES = 512,
    PMCLOG_MAX_PATH = 1024,
    PMCLOG_KERNEL_PID = -1,
    PMCLOG_CPU_AMD_K8 = 0x01,
    PMCLOG_CPU_GENERIC = 0x400,
};

enum pmclog_type {
    PMCLOG_CLOSE = 1,
    PMCLOG_DROP = 2,
    PMCLOG_INITIALIZE = 3,
    PMCLOG_ALLOCATE = 5,
    PMCLOG_ATTACH = 6,
    PMCLOG_DETACH = 7,
    PMCLOG_SWITCH = 8,
    PMCLOG_EXEC = 9,
    PMCLOG_PROCESS_EXIT = 10,
    PMCLOG_FORK = 11,
    PMCLOG_SYSTEM_EXIT = 12,
    PMCLOG_USER_DATA = 13,
    PMCLOG_MAP_IN = 14,
    PMCLOG_MAP_OUT = 15,
    PMCLOG_CALLCHAIN = 16,
    PMCLOG_ALLOCATE_NAMED = 17,
    PMCLOG_THREAD_CREATE = 18,
    PMCLOG_THREAD_EXIT = 19,
    PMCLOG_PROCESS_CREATE = 20,
};

struct PACKED pmclog_header {
    uint16_t length; /* of the whole record */
    uint8_t type;    /* enum pmclog_type */
    uint8_t magic;
    uint32_t spare; /* garbage in FreeBSD's logs, zero in ours */
    uint64_t tsc;
};

struct PACKED pmclog_initialize {
    struct pmclog_header header;
    uint32_t version;
    uint32_t cpu_type;
    uint64_t tsc_hz; /* 0 if the clock was not calibrated */
    int64_t seconds;
    int64_t nanoseconds;
    char cpuid[64];
};

enum pmclog_allocate_flags {
    PMCLOG_LOG_SWITCHES = 0x4,
    PMCLOG_LOG_EXITS = 0x8,
    PMCLOG_WITH_CALLCHAINS = 0x80,
    PMCLOG_WITH_USER_CHAINS = 0x100,
    PMCLOG_NEEDS_LOG = 0x20000,
};

struct PACKED pmclog_allocate {
    struct pmclog_header header;
    uint32_t pmcid;
    uint32_t event;
    uint32_t flags;
    uint32_t pad;
    uint64_t period;
};

struct PACKED pmclog_allocate_named {
    struct pmclog_header header;
    uint32_t pmcid;
    uint32_t event;
    uint32_t flags;
    uint32_t pad;
    char name[64];
};

/* PMCLOG_ATTACH, and without the path PMCLOG_DETACH. */
struct PACKED pmclog_attach {
    struct pmclog_header header;
    uint32_t pmcid;
    int32_t pid;
    char path[];
};

struct PACKED pmclog_switch {
    struct pmclog_header header;
    uint64_t value; /* events counted while the thread ran */
    uint32_t pmcid;
    int32_t pid;
    uint32_t tid;
    uint32_t pad;
};

struct PACKED pmclog_exec_9 {
    struct pmclog_header header;
    int32_t pid;
    uint32_t pmcid;
    uint64_t entry;
    char path[];
};

struct PACKED pmclog_exec {
    struct pmclog_header header;
    int32_t pid;
    uint32_t pmcid;
    uint64_t linker_base;
    uint64_t slide;
    char path[];
};

struct PACKED pmclog_process_exit {
    struct pmclog_header header;
    uint32_t pmcid;
    int32_t pid;
    uint64_t value;
};

struct PACKED pmclog_fork {
    struct pmclog_header header;
    int32_t parent;
    int32_t child;
};

struct PACKED pmclog_system_exit {
    struct pmclog_header header;
    int32_t pid;
    uint32_t pad;
};

struct PACKED pmclog_user_data {
    struct pmclog_header header;
    uint32_t value;
    uint32_t pad;
};

struct PACKED pmclog_map_in {
    struct pmclog_header header;
    int32_t pid;
    uint32_t pad;
    uint64_t start;
    char path[];
};

struct PACKED pmclog_map_out {
    struct pmclog_header header;
    int32_t pid;
    uint32_t pad;
    uint64_t start;
    uint64_t end;
};

/* The low half of cpuflags; the high half is the CPU. Stock readers ignore bits 8 to 15. */
enum pmclog_sample_flags {
    PMCLOG_SAMPLE_USER = 0x1,
    PMCLOG_SAMPLE_MULTIPART = 0x2, /* FreeBSD's development versions only */
    PMCLOG_SAMPLE_CUT = 0x100,     /* ours: the stack does not reach its root */
    PMCLOG_SAMPLE_HALTED = 0x200,  /* ours: the NMI ended a HLT */
    PMCLOG_SAMPLE_COPY = 0x400,    /* ours: it repeats the last one, for stock readers only */
};
enum {
    PMCLOG_SAMPLE_CPU_SHIFT = 16
};

struct PACKED pmclog_callchain {
    struct pmclog_header header;
    int32_t pid;
    uint32_t tid;
    uint32_t pmcid;
    uint32_t cpuflags;
    /*
     * The interrupted PC, then return addresses, innermost first. Where the stack crosses an
     * interrupt, the agent stores that PC plus 1, so address - 1 is right for every caller.
     */
    uint64_t frames[];
};

struct PACKED pmclog_thread_create {
    struct pmclog_header header;
    uint32_t tid;
    int32_t pid;
    uint32_t flags;
    uint32_t pad;
    char name[20];
};

struct PACKED pmclog_thread_exit {
    struct pmclog_header header;
    uint32_t tid;
    uint32_t pad;
};

struct PACKED pmclog_process_create {
    struct pmclog_header header;
    int32_t pid;
    uint32_t flags;
    char name[20];
};

enum pmclog_loss_reason {
    PMCLOG_LOSS_RING_FULL = 0x1,
    PMCLOG_LOSS_LINK = 0x8,         /* written by the host: damaged or missing on the link */
    PMCLOG_LOSS_BEFORE_JOIN = 0x10, /* written by the host: taken before it began to listen */
};

/* PMCLOG_DROP as we write it. FreeBSD's releases write the header alone. */
struct PACKED pmclog_drop {
    struct pmclog_header header;
    uint32_t pmcid;
    uint32_t cpu;
    uint32_t reason; /* enum pmclog_loss_reason */
    uint32_t count;  /* samples lost since the last such record */
};

_Static_assert(sizeof(struct pmclog_header) == 16, "pmclog layout");
_Static_assert(sizeof(struct pmclog_initialize) == 112, "pmclog layout");
_Static_assert(sizeof(struct pmclog_allocate_named) == 96, "pmclog layout");
_Static_assert(sizeof(struct pmclog_callchain) == 32, "pmclog layout");
_Static_assert(sizeof(struct pmclog_thread_create) == 52, "pmclog layout");
_Static_assert(sizeof(struct pmclog_process_create) == 44, "pmclog layout");

/* Record lengths are rounded up to a multiple of 4. */
static inline size_t pmclog_padded(size_t length)
{
    return (length + 3) & ~(size_t)3;
}

static inline struct pmclog_header pmclog_make_header(enum pmclog_type type, size_t length,
                                                      uint64_t tsc)
{
    return (struct pmclog_header){
        .length = (uint16_t)length, .type = (uint8_t)type, .magic = PMCLOG_MAGIC, .tsc = tsc};
}

/* The length of a type's fixed fields, or 0 if there is no such type. */
static inline size_t pmclog_least_length(unsigned type)
{
    static const uint8_t lengths[] = {0,  16, 16, 112, 0,  40, 24, 24, 40, 32, 32,
                                      24, 24, 24, 32,  40, 32, 96, 52, 24, 44};

    return type < sizeof lengths ? lengths[type] : 0;
}

static inline bool pmclog_header_is_sound(const struct pmclog_header *header)
{
    const size_t least = pmclog_least_length(header->type);

    return header->magic == PMCLOG_MAGIC && least && header->length >= least &&
           header->length <= PMCLOG_MAX_RECORD;
}

/* `record` is a callchain of at least its fixed length. */
static inline size_t pmclog_frame_count(const struct pmclog_callchain *record)
{
    return (record->header.length - sizeof *record) / sizeof(uint64_t);
}

#endif
