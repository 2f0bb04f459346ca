#include "host/util/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/util/array.h"

enum {
    FILE_BUFFER_SIZE = 128 * 1024,
    MAX_DIGITS = 20
};

struct file_identity {
    dev_t device;
    ino_t inode;
};

struct output_file {
    char *name;
    int fd;
    bool is_standard;
    bool created;
    bool started;
    struct output_file *next;
};

typedef ARRAY(struct file_identity) file_set;

static file_set protected_files, written_files;
static struct output_file *open_files;

static void add_to_set(file_set *set, const struct stat *status)
{
    array_push(set, (struct file_identity){status->st_dev, status->st_ino});
}

static bool is_in_set(const file_set *set, const struct stat *status)
{
    array_each (file, set) {
        if (file->device == status->st_dev && file->inode == status->st_ino)
            return true;
    }
    return false;
}

/* Terminals, pipes and /dev/null can be read and written at once. */
static void protect(const struct stat *status)
{
    if (S_ISREG(status->st_mode) || S_ISBLK(status->st_mode))
        add_to_set(&protected_files, status);
}

void output_protect_path(const char *path)
{
    struct stat status;

    if (stat(path, &status) == 0)
        protect(&status);
}

void output_protect_fd(int fd)
{
    struct stat status;

    if (fstat(fd, &status) == 0)
        protect(&status);
}

static void refuse_if_protected(const char *name, const struct stat *status)
{
    if (is_in_set(&protected_files, status))
        diag_fail(EX_CANTCREAT, "%s: is also an input, so it was not overwritten", name);
}

void output_check_path(const char *path)
{
    struct stat status;

    if (stat(path, &status) == 0)
        refuse_if_protected(path, &status);
}

static void remove_unstarted_files(void)
{
    for (const struct output_file *file = open_files; file; file = file->next) {
        if (file->created && !file->started)
            unlink(file->name);
    }
}

static void open_named(struct output_file *file)
{
    static bool cleanup_registered;

    output_check_path(file->name);
    if (strcmp(file->name, "/dev/stderr") == 0) {
        file->fd = STDERR_FILENO;
        file->is_standard = true;
        return;
    }
    file->fd = open(file->name, O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, 0666);
    file->created = file->fd >= 0;
    if (!file->created && errno == EEXIST)
        file->fd = open(file->name, O_WRONLY | O_CLOEXEC | O_CREAT | O_NOCTTY, 0666);
    if (file->fd < 0)
        diag_fail(EX_CANTCREAT, "%s: cannot write: %m", file->name);
    if (!cleanup_registered)
        cleanup_registered = atexit(remove_unstarted_files) == 0;
}

void output_adopt(struct output *out, int fd, const char *name)
{
    struct output_file *file = xmalloc(sizeof(*file));

    *file = (struct output_file){.name = xstrdup(name), .fd = fd, .next = open_files};
    open_files = file;
    *out = (struct output){
        .buffer = xmalloc(FILE_BUFFER_SIZE), .capacity = FILE_BUFFER_SIZE, .file = file};
}

void output_open(struct output *out, const char *path)
{
    bool is_standard = !path || strcmp(path, "-") == 0;

    output_adopt(out, STDOUT_FILENO, is_standard ? "standard output" : path);
    out->file->is_standard = is_standard;
    if (!is_standard)
        open_named(out->file);
}

bool output_is_terminal(const struct output *out)
{
    return out->file && isatty(out->file->fd);
}

_Noreturn static void fail_to_write(const struct output_file *file)
{
    diag_fail(EX_IOERR, "%s: cannot write: %m", file->name);
}

/* A second output to one file, under whatever name, follows the first. */
static void start_regular_file(const struct output_file *file, const struct stat *status)
{
    if ((status->st_size && !is_in_set(&written_files, status) && ftruncate(file->fd, 0) != 0) ||
        fcntl(file->fd, F_SETFL, O_APPEND) != 0)
        fail_to_write(file);
    add_to_set(&written_files, status);
}

/* Inputs are checked again here, since some are only opened while the report is being made. */
static void start_file(struct output_file *file)
{
    struct stat status;

    if (fstat(file->fd, &status) != 0)
        fail_to_write(file);
    refuse_if_protected(file->name, &status);
    if (!file->is_standard && S_ISREG(status.st_mode))
        start_regular_file(file, &status);
    file->started = true;
}

void output_flush(struct output *out)
{
    struct output_file *file = out->file;
    size_t size = out->used;

    if (!file || !size)
        return;
    out->used = 0; /* so that an exit handler does not fail on the same bytes again */
    if (!file->started)
        start_file(file);
    for (size_t done = 0; done < size;) {
        ssize_t written = write(file->fd, out->buffer + done, size - done);

        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN) /* QEMU leaves a terminal that it shares non-blocking */
            poll(&(struct pollfd){.fd = file->fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            fail_to_write(file);
    }
}

static void close_file(struct output_file *file)
{
    if (!file->started)
        start_file(file);
    if (!file->is_standard && close(file->fd) != 0)
        fail_to_write(file);
}

static void forget_file(struct output_file *file)
{
    struct output_file **link = &open_files;
    while (*link != file)
        link = &(*link)->next;
    *link = file->next;
    free(file->name);
    free(file);
}

void output_close(struct output *out)
{
    output_flush(out);
    if (out->file) {
        close_file(out->file);
        forget_file(out->file);
    }
    free(out->buffer);
    *out = (struct output){0};
}

void output_discard(struct output *out)
{
    struct output_file *file = out->file;

    if (file) {
        if (file->created && !file->started)
            unlink(file->name);
        if (!file->is_standard)
            close(file->fd);
        forget_file(file);
    }
    free(out->buffer);
    *out = (struct output){0};
}

char *output_take(struct output *out)
{
    output_char(out, '\0');

    char *text = out->buffer;
    *out = (struct output){0};
    return text;
}

void output_make_room(struct output *out, size_t size)
{
    output_flush(out);
    out->buffer = array_room(out->buffer, &out->capacity, out->used + size, 1);
}

void output_printf(struct output *out, const char *format, ...)
{
    for (size_t needed = 1;;) {
        va_list arguments;

        if (!out->buffer || needed > out->capacity - out->used)
            output_make_room(out, needed);
        va_start(arguments, format);
        int length =
            vsnprintf(out->buffer + out->used, out->capacity - out->used, format, arguments);
        va_end(arguments);

        if (length < 0)
            diag_fail(EX_SOFTWARE, "cannot format '%s': %m", format);
        needed = (size_t)length + 1;
        if (needed <= out->capacity - out->used) {
            out->used += (size_t)length;
            return;
        }
    }
}

static inline void output_number(struct output *out, uint64_t value, unsigned base)
{
    char digits[MAX_DIGITS];
    size_t first = sizeof(digits);

    do {
        digits[--first] = "0123456789abcdef"[value % base];
        value /= base;
    } while (value);
    output_bytes(out, digits + first, sizeof(digits) - first);
}

void output_decimal(struct output *out, uint64_t value)
{
    output_number(out, value, 10);
}

void output_hex(struct output *out, uint64_t value)
{
    output_number(out, value, 16);
}

void output_repeat(struct output *out, char character, size_t count)
{
    memset(output_claim(out, count), character, count);
}
