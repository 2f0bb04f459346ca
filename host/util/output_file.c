#include "host/util/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "host/util/paths.h"

enum {
    MOST_LINKS = 40,
    COPY_BYTES = 1 << 30,
    PERMISSION_BITS = 0777,
};

struct output_file {
    char *name; /* as the user gave it */
    int descriptor;
    enum file_use use;
    struct file_ledger *ledger;
    struct error *error;
    bool is_standard, started, failed;
    bool is_rewritten; /* it cannot be replaced, so it is emptied at the first write */

    /* For a draft. */
    char *path;  /* the name to take, with links followed; NULL if written in place */
    char *draft; /* its own name, while it has one */
    bool is_published;
    char *old;   /* PATH.old, once the earlier recording is there */
    char *older; /* where the file that was PATH.old waits until the end */
};

static bool fail(struct output_file *file, int status, const char *name)
{
    file->failed = true;
    return error_set(file->error, status, "%s: cannot write: %m", name);
}

static bool may_overwrite(struct output_file *file, const char *name, const struct stat *status)
{
    enum file_use use = ledger_find(file->ledger, status);

    if (use == FILE_UNUSED || (use == FILE_REPORT && file->use == FILE_REPORT))
        return true;
    file->failed = true;
    return error_set(file->error, EX_CANTCREAT, "%s: is also %s, so it was not overwritten", name,
                     use == FILE_INPUT ? "an input" : "another output");
}

/* NULL for a link in /proc, such as /dev/fd/3, which stands for an open file and not a name. */
static char *follow_links(const char *name)
{
    char *path = xstrdup(name), target[PATH_MAX], real[PATH_MAX];
    ssize_t length;

    for (int links = 0; path && links < MOST_LINKS; links++) {
        if ((length = readlink(path, target, sizeof(target) - 1)) < 0)
            break;

        char *folder = path_folder(path);

        target[length] = '\0';
        free(path);
        if (realpath(folder, real) && strncmp(real, "/proc/", strlen("/proc/")) == 0)
            path = NULL;
        else
            path = *target == '/' ? xstrdup(target) : xasprintf("%s/%s", folder, target);
        free(folder);
    }
    return path;
}

/* Not in a folder that we may not write, nor where the file itself is mounted, as by docker -v. */
static bool can_replace(const char *path)
{
    char *folder = path_folder(path);
    struct statx about;
    bool can = access(folder, W_OK) == 0 && statx(AT_FDCWD, path, 0, 0, &about) == 0 &&
               !(about.stx_attributes & STATX_ATTR_MOUNT_ROOT);

    free(folder);
    return can;
}

/* A name that is free, in the same folder. */
static char *name_beside(const struct output_file *file, const char *ending)
{
    char *folder = path_folder(file->path), *name = NULL;
    struct stat status;

    for (unsigned attempt = 0; !name || lstat(name, &status) == 0; attempt++) {
        free(name);
        name = xasprintf("%s/pmckit-%d-%u.%s", folder, getpid(), attempt, ending);
    }
    free(folder);
    return name;
}

static int open_draft(struct output_file *file)
{
    char *folder = path_folder(file->path);
    int descriptor = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    bool needs_name = descriptor < 0 && errno == EOPNOTSUPP; /* as on NFS and FAT */

    free(folder);
    if (!needs_name)
        return descriptor;
    file->draft = name_beside(file, "new");
    return open(file->draft, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
}

static bool open_named(struct output_file *file)
{
    struct stat status;
    bool exists = stat(file->name, &status) == 0;

    if (exists ? access(file->name, W_OK) != 0 : errno != ENOENT || !*file->name)
        return fail(file, EX_CANTCREAT, file->name);
    if (exists && !may_overwrite(file, file->name, &status))
        return false;
    if (!exists || S_ISREG(status.st_mode))
        file->path = follow_links(file->name);
    if (file->path && exists && file->use == FILE_REPORT && !can_replace(file->path)) {
        free(file->path);
        file->path = NULL;
        file->is_rewritten = true;
    }
    file->descriptor = file->path ? open_draft(file)
                                  : open(file->name, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
    if (file->descriptor < 0)
        return fail(file, EX_CANTCREAT, file->name);
    if (file->path && exists)
        fchmod(file->descriptor, status.st_mode & PERMISSION_BITS);
    return true;
}

struct output_file *output_file_adopt(int descriptor, const char *name, struct error *error)
{
    struct output_file *file = xmalloc(sizeof(*file));

    *file = (struct output_file){
        .name = xstrdup(name), .descriptor = descriptor, .use = FILE_REPORT, .error = error};
    return file;
}

struct output_file *output_file_open(const char *path, enum file_use use,
                                     struct file_ledger *ledger, struct error *error)
{
    bool is_output = !path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
    int standard = is_output                          ? STDOUT_FILENO
                   : strcmp(path, "/dev/stderr") == 0 ? STDERR_FILENO
                                                      : -1;
    struct output_file *file =
        output_file_adopt(standard, is_output ? "standard output" : path, error);

    file->use = use;
    file->ledger = ledger;
    file->is_standard = standard >= 0;
    if (file->is_standard || open_named(file))
        return file;
    output_file_close(file);
    return NULL;
}

bool output_file_is_terminal(const struct output_file *file)
{
    return isatty(file->descriptor);
}

bool output_file_has_failed(const struct output_file *file)
{
    return file->failed;
}

bool output_file_displaces(const struct output_file *file)
{
    return file->path && !file->is_published && access(file->path, F_OK) == 0;
}

/* Inputs are checked again here, since some are only opened while the report is being made. */
static void start_in_place(struct output_file *file)
{
    struct stat status;

    if (file->started || file->path)
        return;
    file->started = true;
    if (fstat(file->descriptor, &status) != 0) {
        fail(file, EX_IOERR, file->name);
    } else if (may_overwrite(file, file->name, &status) && file->is_rewritten &&
               ledger_find(file->ledger, &status) == FILE_UNUSED) {
        if (ftruncate(file->descriptor, 0) != 0)
            fail(file, EX_IOERR, file->name);
        ledger_add(file->ledger, &status, FILE_REPORT);
    }
}

void output_file_write(struct output_file *file, const char *bytes, size_t size)
{
    start_in_place(file);
    for (size_t done = 0; done < size && !file->failed;) {
        ssize_t written = write(file->descriptor, bytes + done, size - done);

        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN) /* QEMU leaves a terminal that it shares non-blocking */
            poll(&(struct pollfd){.fd = file->descriptor, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            fail(file, EX_IOERR, file->name);
    }
}

static bool append_to_earlier_report(struct output_file *file)
{
    int earlier = open(file->path, O_WRONLY | O_CLOEXEC);
    ssize_t copied = earlier < 0 || lseek(earlier, 0, SEEK_END) < 0 ? -1 : 1;

    for (off_t offset = 0; copied > 0;)
        copied = sendfile(earlier, file->descriptor, &offset, COPY_BYTES);
    if (copied < 0)
        fail(file, EX_IOERR, file->name);
    close(file->descriptor);
    file->descriptor = earlier;
    return copied == 0;
}

static bool name_draft(struct output_file *file)
{
    char *open_file = xasprintf("/proc/self/fd/%d", file->descriptor);
    bool named = file->draft != NULL;

    if (!named) {
        file->draft = name_beside(file, "new");
        named = linkat(AT_FDCWD, open_file, AT_FDCWD, file->draft, AT_SYMLINK_FOLLOW) == 0 ||
                fail(file, EX_IOERR, file->name);
    }
    free(open_file);
    return named;
}

/* Sets `*noted` to `name`, which it takes over, if the move succeeds. */
static bool move_aside(struct output_file *file, const char *from, char *name, char **noted)
{
    if (rename(from, name) == 0) {
        *noted = name;
        return true;
    }
    file->failed = true;
    error_set(file->error, EX_CANTCREAT, "%s: cannot keep it as %s: %m", from, name);
    free(name);
    return false;
}

static bool keep_earlier_recording(struct output_file *file)
{
    char *old = xasprintf("%s.old", file->path);
    struct stat status;

    if (lstat(old, &status) == 0 && !S_ISDIR(status.st_mode) &&
        !(may_overwrite(file, old, &status) &&
          move_aside(file, old, name_beside(file, "old"), &file->older))) {
        free(old);
        return false;
    }
    return move_aside(file, file->path, old, &file->old);
}

static bool take_name(struct output_file *file)
{
    struct stat status;
    bool exists = stat(file->path, &status) == 0;

    if (exists && !may_overwrite(file, file->name, &status))
        return false;
    if (exists && ledger_find(file->ledger, &status) == FILE_REPORT)
        return append_to_earlier_report(file);
    if (!name_draft(file) ||
        (exists && file->use == FILE_RECORDING && !keep_earlier_recording(file)))
        return false;
    if (rename(file->draft, file->path) != 0)
        return fail(file, EX_CANTCREAT, file->name);

    free(file->draft);
    file->draft = NULL;
    if (fstat(file->descriptor, &status) == 0)
        ledger_add(file->ledger, &status, file->use);
    return true;
}

void output_file_publish(struct output_file *file)
{
    sigset_t all, before;

    start_in_place(file);
    if (!file->path || file->is_published || file->failed)
        return;

    /* No signal may leave the renaming half done. */
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    file->is_published = take_name(file);
    fcntl(file->descriptor, F_SETFL, O_APPEND);
    sigprocmask(SIG_SETMASK, &before, NULL);
}

/* What was recorded before the failure may be hours of work, so it stays, under another name. */
static void restore_earlier_recordings(struct output_file *file)
{
    char *partial = xasprintf("%s.partial", file->path), *old = xasprintf("%s.old", file->path);
    char *text = file->error->text;

    if (file->is_published && rename(file->path, partial) == 0)
        snprintf(text + strlen(text), sizeof(file->error->text) - strlen(text),
                 "; what was recorded is in %s", partial);
    if ((!file->old || rename(old, file->path) == 0) && file->older)
        rename(file->older, old);
    free(partial);
    free(old);
}

bool output_file_close(struct output_file *file)
{
    if (!file->is_standard && file->descriptor >= 0 && close(file->descriptor) != 0)
        fail(file, EX_IOERR, file->name);
    if (file->draft)
        unlink(file->draft);
    if (file->failed && file->path && file->use == FILE_RECORDING)
        restore_earlier_recordings(file);
    else if (file->older)
        unlink(file->older);

    bool succeeded = !file->failed;

    free(file->name);
    free(file->path);
    free(file->draft);
    free(file->old);
    free(file->older);
    free(file);
    return succeeded;
}
