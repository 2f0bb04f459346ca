/*
 * Gets a measurement going, for run, record, top, stat and pmcstat: boots a target in QEMU, or
 * starts a live one through the control channel. Either way the result is a feed of records.
 * The request and the error must outlive the feed. A call that takes a feed fails into its error.
 */
#ifndef HOST_TARGET_TARGET_H
#define HOST_TARGET_TARGET_H

#include "host/target/measurement.h"

/* True if the request names a PE or ELF file or a disk, and so would be booted. */
bool target_is_booted(const struct target_request *request);

/*
 * NULL if the target cannot be reached. A live target that this call started is stopped again by
 * feed_stop(), and its last counter values arrive before FEED_END.
 */
struct feed *target_open(const struct target_request *request, struct error *error);

/* Opens the request's SOURCE, or else $PMCKIT_TARGET, and starts nothing. NULL on failure. */
struct feed *target_connect(const struct target_request *request, struct error *error);

/* As feed_request(), but it is an error if there is no reply or the target refuses. */
bool target_ask(struct feed *feed, const char *request, struct control_reply *reply);

/* Starts the request's measurement on a connected target. */
bool target_start(struct feed *feed, const struct target_request *request);

/*
 * For a list of events: describes each core type of the request's --pmu, or else of its live
 * target. Returns how many; 0 on failure, and also if the request names neither.
 */
size_t target_describe(const struct target_request *request,
                       struct cpu_description cpus[EVENT_CORE_TYPES], struct error *error);

#endif
