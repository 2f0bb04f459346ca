/*
 * Watches a guest's console, QEMU's messages and the clock for a cause to stop the run. It shows
 * the console and the progress line as it goes.
 */
#ifndef HOST_TARGET_QEMU_WATCH_H
#define HOST_TARGET_QEMU_WATCH_H

#include "host/feed/feed.h"
#include "host/target/qemu/outcome.h"

struct watch {
    struct feed *feed; /* gets its stop time from the first cause */
    struct qemu_process *qemu;
    struct evidence evidence;
    bool is_over; /* the end is decided, so no later cause counts */
    bool shows_progress, progress_is_up;
    double started_at, printed_at, progress_at;
};

/* Takes over the console and the messages of `qemu`, which has not started yet. */
void watch_init(struct watch *watch, struct feed *feed, struct qemu_process *qemu,
                const struct target_request *request);

/* Time limits count from here. */
void watch_start(struct watch *watch);

/* Never waits. */
void watch_poll(struct watch *watch);

/* Call it before printing anything else. */
void watch_hide_progress(struct watch *watch);

#endif
