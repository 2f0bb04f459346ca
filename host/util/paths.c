#include "host/util/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/util/memory.h"

char *path_folder(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? xstrndup(path, (size_t)MAX(slash - path, 1)) : xstrdup(".");
}

char *kit_folder(void)
{
    char program[PATH_MAX] = "";

    if (readlink("/proc/self/exe", program, sizeof(program) - 1) < 0)
        return xstrdup("");

    char *home = path_folder(program), *prefix = path_folder(home);
    char *folder = xasprintf("%s/lib/pmckit", home);

    if (access(folder, F_OK) != 0) {
        free(folder);
        folder = xasprintf("%s/lib/pmckit", prefix);
    }
    free(home);
    free(prefix);
    return folder;
}

char *kit_file(const char *name, struct error *error)
{
    char *folder = kit_folder(), *path = xasprintf("%s/%s", folder, name);

    free(folder);
    if (access(path, R_OK) == 0)
        return path;
    error_set(error, EX_OSFILE, "%s: %m; build it with make, or install pmckit again", path);
    free(path);
    return NULL;
}

char *find_program(const char *name)
{
    for (const char *rest = getenv("PATH"); rest && *rest;) {
        size_t length = strcspn(rest, ":");
        char *path = xasprintf("%.*s/%s", (int)length, rest, name);

        if (length && access(path, X_OK) == 0)
            return path;
        free(path);
        rest += length + (rest[length] == ':');
    }
    return NULL;
}

const void *map_file(const char *path, size_t *size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    void *bytes = MAP_FAILED;
    struct stat status;

    if (fd < 0)
        return NULL;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        *size = (size_t)status.st_size;
        errno = ENODATA;
        /* Writable, though private: libelf converts some structures in place. */
        if (*size)
            bytes = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
    } else {
        errno = EINVAL;
    }

    int cause = errno;

    close(fd);
    errno = cause;
    return bytes == MAP_FAILED ? NULL : bytes;
}

void unmap_file(const void *bytes, size_t size)
{
    if (bytes)
        munmap((void *)bytes, size);
}
