/* What newlib and picolibc ask of a kernel. */
#include <stddef.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "machine.h"

void *sbrk(ptrdiff_t growth)
{
    static char heap[4 << 20] __attribute__((aligned(16)));
    static ptrdiff_t used;

    if (growth > (ptrdiff_t)sizeof heap - used)
        return (void *)-1;
    used += growth;
    return heap + used - growth;
}

void _exit(int status)
{
    (void)status;
    power_off();
}

#ifdef __PICOLIBC__
static int put(char character, FILE *stream)
{
    (void)stream;
    console_put(character);
    return (unsigned char)character;
}

static FILE console = FDEV_SETUP_STREAM(put, NULL, NULL, _FDEV_SETUP_WRITE);
FILE *const stdout = &console;
#elif defined(__NEWLIB__)
_READ_WRITE_RETURN_TYPE write(int file, const void *bytes, size_t size)
{
    (void)file;
    for (size_t i = 0; i < size; i++)
        console_put(((const char *)bytes)[i]);
    return (_READ_WRITE_RETURN_TYPE)size;
}

int isatty(int file)
{
    return file <= STDERR_FILENO;
}

int fstat(int file, struct stat *status)
{
    *status = (struct stat){.st_mode = S_IFCHR};
    return isatty(file) ? 0 : -1;
}

/* There are no files and no other processes. */
static int refuse(void)
{
    return -1;
}

__asm__(".irp name, read, close, lseek, getpid, kill\n.globl \\name\n.set \\name, refuse\n.endr");
int (*const keep_refuse)(void) = refuse;
#endif
