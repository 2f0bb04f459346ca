/* Reads a stored log, plain or gzip, one whole record at a time. It prints its own messages. */
#ifndef HOST_LOG_READER_H
#define HOST_LOG_READER_H

#include "host/log/splitter.h"

struct log_reader;

/*
 * Opens `path`, or standard input for "-". Returns 0 or an exit status: EX_NOINPUT, or EX_DATAERR
 * for a file that is not a log of a version we read.
 */
int log_open(const char *path, struct log_reader **reader);

/* The same for a descriptor, which it takes over. `name` is for messages. */
int log_open_descriptor(int descriptor, const char *name, struct log_reader **result);

/* The next record, valid until the next call. NULL after the close record or the file's end. */
const void *log_next(struct log_reader *reader);

const struct log_damage *log_damage(const struct log_reader *reader);

/*
 * Says what was skipped or cut off, and frees the reader. Returns 0, also for a log that merely
 * ends early, EX_DATAERR if bytes were skipped, or EX_IOERR.
 */
int log_close(struct log_reader *reader);

#endif
