/*
 * pmckit's agent, for a kernel or a UEFI program that links it. It needs no libc and no heap.
 * docs/manual/porting.md is the guide.
 *
 * A call that can fail returns false, changes nothing, and leaves the reason in pmckit_error().
 * Every call runs in ring 0. Until pmckit_init() has succeeded, the others do nothing.
 *
 * Any CPU may make any call, from a thread or an ordinary interrupt handler, except that
 * pmckit_init() and pmckit_exit() must not overlap other calls. Only pmckit_handle_nmi() and
 * pmckit_poll() are safe in an NMI.
 */
#ifndef PMCKIT_H
#define PMCKIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define PMCKIT_MAX_EVENTS 8

/* The least memory for each CPU, and what a serial link needs once on top. More drops less. */
#define PMCKIT_CPU_MEMORY    (64 * 1024)
#define PMCKIT_SERIAL_MEMORY (64 * 1024)

/* From `start` up to `end`. It must stay mapped, in every address space, while it is declared. */
struct pmckit_range {
    const void *start, *end;
};

/* Zero is the default for every field but the first two. */
struct pmckit_config {
    void *memory; /* the agent's until pmckit_exit() */
    size_t memory_size;
    struct pmckit_range code;  /* the program's own; the linker fragment marks it */
    struct pmckit_range stack; /* the one that this CPU is on */
    const char *name;          /* of the program, for reports; "kernel" by default */
    const char *options;       /* see docs/manual/agent.md; those of `pmckit run` follow */
    unsigned cpu_count;        /* how many will be attached; 1 by default */

    /* A device's address here less its physical address. The APIC and timers must be uncached. */
    uintptr_t mmio_offset;
    uint64_t hpet_address; /* physical; by default 0xFED00000 is tried, and 1 means "none" */
    uint64_t tsc_hz;       /* measured by default */

    /* Leave vector 2 alone: the kernel's own handler calls pmckit_handle_nmi(). */
    bool own_nmi_handler;
};

/* Attaches this CPU as CPU 0, and starts sampling unless the options say --idle. */
bool pmckit_init(const struct pmckit_config *config);

/* Once on each further CPU, after its IDT and task register are set. Returns its number or -1. */
int pmckit_attach_cpu(struct pmckit_range stack);

/* Puts back all that the agent changed on this CPU; a shared IDT's gate goes with its last CPU. */
void pmckit_detach_cpu(void);

/*
 * Stops, sends what is left and detaches every CPU, so the memory is free again. `pmckit run` fails
 * if `status` is not 0.
 */
void pmckit_exit(uint64_t status);

/* Why the last call that failed, on any CPU, did so. The text lasts until four more have. */
const char *pmckit_error(void);

/* Begins a new log on every CPU. `options` say what to measure; NULL is the default event. */
bool pmckit_start(const char *options);

/* Closes the log, and waits for the link to send it. The counts stay readable. */
void pmckit_stop(void);

/* While paused, no CPU samples or counts. */
void pmckit_pause(void);
void pmckit_resume(void);

/* This CPU's count of each event since the start, in the order named. Returns how many. */
unsigned pmckit_read(uint64_t counts[PMCKIT_MAX_EVENTS]);

/* Serves the link and the control channel. Needed only while nothing is being sampled. */
void pmckit_poll(void);

/* Declares further code: a loaded PE image, or plain code such as a module's text. */
bool pmckit_add_image(struct pmckit_range image, const char *name);

/* Once no CPU runs the code. When it returns, the code may be unmapped. */
void pmckit_remove_image(struct pmckit_range image);

/* Declares a stack that belongs to no thread, such as an interrupt stack. */
bool pmckit_add_stack(struct pmckit_range stack);

/* Names a moment, or the start or end of a phase, on the timeline. */
void pmckit_mark(const char *name);
void pmckit_begin(const char *name);
void pmckit_end(const char *name);

/* The kernel keeps one of these for each thread, from its creation to its exit. */
struct pmckit_thread {
    uint64_t opaque[14];
};

/* Names are cut at 19 bytes. A `parent` of 0 means none. */
void pmckit_process_create(int32_t pid, int32_t parent, const char *name);
void pmckit_process_exit(int32_t pid);
void pmckit_thread_create(struct pmckit_thread *thread, int32_t pid, uint32_t tid, const char *name,
                          struct pmckit_range stack);
void pmckit_thread_name(struct pmckit_thread *thread, const char *name);

/* Just before `cpu`, the caller's own number, switches to `next`. NULL is no thread. */
void pmckit_thread_switch(unsigned cpu, struct pmckit_thread *next);

/* Once no CPU runs the thread. Its memory and its stack are free afterwards. */
void pmckit_thread_exit(struct pmckit_thread *thread);

/* The interrupted state. */
struct pmckit_registers {
    uint64_t rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15;
    uint64_t rip, cs;
};

/* With `own_nmi_handler`, for every NMI. It needs 6 KiB of stack. False: it is the kernel's. */
bool pmckit_handle_nmi(unsigned cpu, const struct pmckit_registers *registers);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
