/*
 * The host's end of a guest's serial link. It is a pair of named pipes, since a socket backs up
 * after a few hundred of the UART's one-byte writes.
 */
#ifndef HOST_TARGET_QEMU_SERIAL_PIPES_H
#define HOST_TARGET_QEMU_SERIAL_PIPES_H

#include "host/feed/feed.h"

/* Both are NULL while the pipes have no names. */
struct serial_pipes {
    char *folder;
    char *path; /* QEMU adds ".in" and ".out" */
};

/* NULL on failure. */
struct feed *serial_pipes_open(struct serial_pipes *pipes, const struct feed_options *options,
                               struct error *error);

/* Removes the names and their folder. Those who have the pipes open keep them. */
void serial_pipes_remove(struct serial_pipes *pipes);

#endif
