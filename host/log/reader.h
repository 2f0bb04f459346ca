/*
 * Reads a stored file, plain or gzip, one whole record at a time. The file may hold several runs:
 * each initialize record but the first starts one.
 */
#ifndef HOST_LOG_READER_H
#define HOST_LOG_READER_H

#include "host/log/splitter.h"
#include "host/util/error.h"

struct log_reader;

/*
 * Opens `path`, or standard input for "-". `run` is the only one to read, from 1, or 0 for all.
 * Returns NULL for a file that is missing or no log. Later failures go into `error` too.
 */
struct log_reader *log_open(const char *path, uint64_t run, struct error *error);

/* The same for a descriptor, which it takes over. `name` is for messages. */
struct log_reader *log_open_descriptor(int descriptor, const char *name, uint64_t run,
                                       struct error *error);

/* The next record, valid until the next call; NULL after the last. */
const void *log_next(struct log_reader *reader);

/* In the runs that were read. */
const struct log_damage *log_damage(const struct log_reader *reader);

/*
 * Warns of what was skipped or cut off, and frees the reader. Returns 0, also for a log that merely
 * ends early; EX_DATAERR if bytes were skipped; or the error's status.
 */
int log_close(struct log_reader *reader);

#endif
