/* The files that one command has read and written, so that no output destroys one of them. */
#ifndef HOST_UTIL_FILE_LEDGER_H
#define HOST_UTIL_FILE_LEDGER_H

#include <sys/stat.h>

#include "host/util/array.h"

enum file_use {
    FILE_UNUSED,
    FILE_INPUT,
    FILE_REPORT,    /* a later report to the same file follows it */
    FILE_RECORDING, /* nothing else may go into it */
};

/* A file is known by its inode, so any of its names finds it. */
struct ledger_entry {
    dev_t device;
    ino_t inode;
    enum file_use use;
};

/* All zeros is an empty one. Each function also takes NULL, which remembers nothing. */
struct file_ledger {
    ARRAY(struct ledger_entry) entries;
};

/* Call it for each file that you read. "-" is standard input. */
void ledger_add_input(struct file_ledger *ledger, const char *path);

void ledger_add(struct file_ledger *ledger, const struct stat *file, enum file_use use);

/* The latest use. */
enum file_use ledger_find(const struct file_ledger *ledger, const struct stat *file);

void ledger_free(struct file_ledger *ledger);

#endif
