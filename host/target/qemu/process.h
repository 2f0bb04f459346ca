/*
 * A QEMU process, and what it tells of the machine's end.
 *
 * QEMU exits alike for a power-off, a reset and a triple fault. So it is made to pause instead. Its
 * monitor then says whether the guest reset the machine, and where the CPU stood, and we tell it
 * to quit. Only its log of CPU resets tells a triple fault from another reset, and not under KVM.
 */
#ifndef HOST_TARGET_QEMU_PROCESS_H
#define HOST_TARGET_QEMU_PROCESS_H

#include <sys/types.h>

#include "host/target/qemu/command_line.h"

enum machine_end {
    MACHINE_RUNNING,
    MACHINE_POWERED_OFF,
    MACHINE_RESET,
};

struct text_channel {
    int descriptor;
    struct console lines;
};

/* Start with zeros, and set `sink` and `context` in the lines of `console` and `errors`. */
struct qemu_process {
    pid_t pid; /* 0 once it has ended */
    int wait_status;
    struct text_channel console, errors, monitor, trace;

    bool is_up; /* it has opened all of its files */
    enum machine_end end;
    bool had_triple_fault;
    uint64_t last_address; /* of the first CPU, after a reset; else 0 */
};

/* `link` names the link's own channel. Call qemu_close() afterwards, even if this fails. */
bool qemu_start(struct qemu_process *qemu, const struct target_request *request,
                struct qemu_channels link, struct error *error);

/* Reads all that it has said, and notices its end. Returns whether the console had any text. */
bool qemu_poll(struct qemu_process *qemu);

/* Notes each file that it has open as an input, such as a disk's backing files. */
void qemu_list_files(const struct qemu_process *qemu, struct file_ledger *files);

void qemu_kill(struct qemu_process *qemu);

/* Kills it, and passes on the last of its text. */
void qemu_close(struct qemu_process *qemu);

#endif
