/* QEMU's command line for a request, and the descriptors that it names. */
#ifndef HOST_TARGET_QEMU_COMMAND_LINE_H
#define HOST_TARGET_QEMU_COMMAND_LINE_H

#include "host/target/request.h"
#include "host/util/array.h"

struct qemu_command {
    ARRAY(char *) words;    /* ends with NULL */
    ARRAY(int) descriptors; /* the child's, from 0 */
};

/* The channels that the guest's devices are connected to. */
struct qemu_channels {
    int console, errors, monitor;
    int trace;              /* for QEMU's log of CPU resets */
    int buffer;             /* for the shared buffer, else -1 */
    const char *link_pipes; /* for the serial link: PATH.in and PATH.out, else NULL */
};

bool qemu_uses_serial(const struct boot_options *boot);

/* 0 if the size that was asked for cannot be had. */
size_t qemu_buffer_bytes(const struct boot_options *boot, struct error *error);

/* Call qemu_command_free() afterwards, even if this fails. */
bool qemu_command_build(struct qemu_command *command, const struct target_request *request,
                        const struct qemu_channels *channels, struct error *error);

/* Closes the descriptors that it opened itself. */
void qemu_command_free(struct qemu_command *command);

#endif
