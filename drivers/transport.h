/* A way for bytes to leave the machine, such as a UART or a file. A link puts records on it. */
#ifndef DRIVERS_TRANSPORT_H
#define DRIVERS_TRANSPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A line's operations run in NMIs, so they never wait, but for `close`. A file's may. */
struct transport_ops {
    /* Returns how many bytes it took. A line takes what it can now; a file all, unless it fails. */
    size_t (*write)(void *state, const uint8_t *bytes, size_t size);

    /* False if no byte has come. Only for a transport that is `two_way`. */
    bool (*read)(void *state, uint8_t *byte);

    /* Whether all that was written has left. A file makes it so. */
    bool (*has_drained)(void *state);

    /* Puts the device back as it was found. NULL if whoever opened it closes it. */
    void (*close)(void *state);
};

struct transport {
    const struct transport_ops *ops;
    void *state;
    uint32_t baud; /* of a line */
    bool two_way;
};

#endif
