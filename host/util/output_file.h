/*
 * The file behind a struct output. Only output.c uses this.
 *
 * A regular file is written as a draft, which has no name until it is published. So the earlier
 * file is whole until then, however the program ends. A recording is published while it still
 * grows, so it keeps the files that it pushed aside, and puts them back if a write fails.
 */
#ifndef HOST_UTIL_OUTPUT_FILE_H
#define HOST_UTIL_OUTPUT_FILE_H

#include "host/util/error.h"
#include "host/util/file_ledger.h"

struct output_file;

/* `use` is FILE_REPORT or FILE_RECORDING. NULL on failure. */
struct output_file *output_file_open(const char *path, enum file_use use,
                                     struct file_ledger *ledger, struct error *error);
struct output_file *output_file_adopt(int descriptor, const char *name, struct error *error);

bool output_file_is_terminal(const struct output_file *file);
bool output_file_has_failed(const struct output_file *file);
bool output_file_displaces(const struct output_file *file);

void output_file_write(struct output_file *file, const char *bytes, size_t size);
void output_file_publish(struct output_file *file);

/* Frees it. A draft that was not published is gone. Returns false if anything has failed. */
bool output_file_close(struct output_file *file);

#endif
