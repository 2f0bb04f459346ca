/* QEMU's command line for a request, and the descriptors that it names. */
#ifndef HOST_TARGET_QEMU_COMMAND_LINE_H
#define HOST_TARGET_QEMU_COMMAND_LINE_H

#include "host/target/target.h"
#include "host/util/array.h"

struct qemu_command {
    ARRAY(char *) words;    /* ends with NULL */
    ARRAY(int) descriptors; /* the child's, from 0 */
};

/* The channels that the guest's devices are connected to. */
struct qemu_channels {
    int console, errors, monitor;
    int buffer;             /* for the shared buffer, else -1 */
    const char *link_pipes; /* for the serial link: PATH.in and PATH.out, else NULL */
};

bool qemu_uses_serial(const struct boot_options *boot);
size_t qemu_buffer_bytes(const struct boot_options *boot);

/* Exits with a message if the request cannot be met. */
struct qemu_command qemu_command_build(const struct target_request *request,
                                       const struct qemu_channels *channels);

/* Closes the descriptors that it opened itself. */
void qemu_command_free(struct qemu_command *command);

#endif
