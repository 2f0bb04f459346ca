#include "host/util/file_ledger.h"

#include <unistd.h>

void ledger_add_input(struct file_ledger *ledger, const char *path)
{
    struct stat file;

    if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &file) : stat(path, &file)) == 0)
        ledger_add(ledger, &file, FILE_INPUT);
}

void ledger_add(struct file_ledger *ledger, const struct stat *file, enum file_use use)
{
    /* Terminals, pipes and /dev/null can be read and written at once. */
    if (ledger && (S_ISREG(file->st_mode) || S_ISBLK(file->st_mode)))
        array_push(&ledger->entries, (struct ledger_entry){file->st_dev, file->st_ino, use});
}

enum file_use ledger_find(const struct file_ledger *ledger, const struct stat *file)
{
    for (size_t i = ledger ? ledger->entries.count : 0; i--;) {
        const struct ledger_entry *entry = &ledger->entries.items[i];

        if (entry->device == file->st_dev && entry->inode == file->st_ino)
            return entry->use;
    }
    return FILE_UNUSED;
}

void ledger_free(struct file_ledger *ledger)
{
    if (ledger)
        array_free(&ledger->entries);
}
