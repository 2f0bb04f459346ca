#include "host/feed/endpoint.h"

/* The kernel's own termios2 takes any baud rate. It cannot be mixed with <termios.h>. */
#include <asm/termbits.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "host/util/diag.h"
#include "host/util/memory.h"

static struct {
    int descriptor;
    struct termios2 settings;
} terminal = {.descriptor = -1};

static void restore_terminal(void)
{
    if (terminal.descriptor >= 0)
        ioctl(terminal.descriptor, TCSETS2, &terminal.settings);
    terminal.descriptor = -1;
}

static bool make_raw(int descriptor, uint64_t baud)
{
    static bool registered;

    if (ioctl(descriptor, TCGETS2, &terminal.settings) != 0)
        return false;
    terminal.descriptor = descriptor;
    registered = registered || atexit(restore_terminal) == 0;

    struct termios2 raw = {.c_cflag = BOTHER | CS8 | CREAD | CLOCAL,
                           .c_ispeed = (speed_t)baud,
                           .c_ospeed = (speed_t)baud};

    raw.c_cc[VMIN] = 1;
    return ioctl(descriptor, TCSETS2, &raw) == 0;
}

static int give_up(int descriptor)
{
    int cause = errno;

    endpoint_close(descriptor);
    errno = cause;
    return -1;
}

static int connect_unix(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    errno = ENAMETOOLONG;
    if (strlen(path) >= sizeof(address.sun_path))
        return give_up(descriptor);
    memcpy(address.sun_path, path, strlen(path));
    return connect(descriptor, (struct sockaddr *)&address, sizeof(address)) == 0
               ? descriptor
               : give_up(descriptor);
}

static int open_tcp(const char *name, bool listens)
{
    const char *colon = strrchr(name, ':');
    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM}, *found;
    int descriptor = -1;

    if (!colon)
        diag_fail(EX_USAGE, "'%s' is not HOST:PORT", name);

    bool bracketed = name[0] == '[' && colon[-1] == ']';
    char *host = xstrndup(name + bracketed, (size_t)(colon - name) - (bracketed ? 2 : 0));
    int error = getaddrinfo(*host ? host : "127.0.0.1", colon + 1, &wanted, &found);

    free(host);
    if (error)
        diag_fail(EX_NOHOST, "%s: %s", name, gai_strerror(error));
    for (const struct addrinfo *address = found; address && descriptor < 0;
         address = address->ai_next) {
        descriptor = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (listens)
            setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
        if (listens ? bind(descriptor, address->ai_addr, address->ai_addrlen) != 0 ||
                          listen(descriptor, 1) != 0
                    : connect(descriptor, address->ai_addr, address->ai_addrlen) != 0)
            descriptor = give_up(descriptor);
    }
    freeaddrinfo(found);
    return descriptor;
}

int endpoint_open(const char *name, uint64_t baud, bool *two_way)
{
    struct stat status;

    *two_way = true;
    if (strncasecmp(name, "unix:", 5) == 0)
        return connect_unix(name + 5);
    if (strncasecmp(name, "tcp:", 4) == 0)
        return open_tcp(name + 4, false);
    *two_way = strcmp(name, "-") != 0 && stat(name, &status) == 0 && S_ISCHR(status.st_mode);
    if (strcmp(name, "-") == 0)
        return dup(STDIN_FILENO);

    int descriptor = open(name, O_CLOEXEC | O_NOCTTY | (*two_way ? O_RDWR | O_NONBLOCK : O_RDONLY));

    *two_way = *two_way && isatty(descriptor);
    return !*two_way || make_raw(descriptor, baud) ? descriptor : give_up(descriptor);
}

void endpoint_fail(const char *name)
{
    bool is_device = strncmp(name, "/dev/", 5) == 0;
    const char *advice = "";

    if (errno == EACCES && is_device)
        advice = "; join the group that owns the port (often dialout), and log in again";
    else if (errno == EBUSY)
        advice = "; another program, such as a terminal emulator, has the port";
    else if (errno == ENOENT && is_device)
        advice = "; is the adapter plugged in?";
    else if (errno == ECONNREFUSED)
        advice = "; is QEMU or ser2net listening there?";
    diag_fail(errno == EACCES         ? EX_NOPERM
              : errno == ECONNREFUSED ? EX_UNAVAILABLE
                                      : EX_NOINPUT,
              "%s: cannot open: %m%s", name, advice);
}

void endpoint_close(int descriptor)
{
    if (descriptor == terminal.descriptor)
        restore_terminal();
    if (descriptor >= 0)
        close(descriptor);
}

bool is_network_name(const char *name)
{
    const char *colon = strrchr(name, ':');

    return colon && colon[1] && !strchr(name, '/') && !colon[1 + strspn(colon + 1, "0123456789")] &&
           access(name, F_OK) != 0;
}

int network_connect(const char *host_and_port)
{
    int descriptor = open_tcp(host_and_port, false);

    if (descriptor < 0)
        diag_fail(EX_OSERR, "%s: cannot connect: %m", host_and_port);
    return descriptor;
}

int network_accept_one(const char *host_and_port)
{
    int listener = open_tcp(host_and_port, true);
    int descriptor = listener < 0 ? -1 : accept4(listener, NULL, NULL, SOCK_CLOEXEC);

    if (descriptor < 0)
        diag_fail(EX_OSERR, "%s: cannot listen: %m", host_and_port);
    close(listener);
    return descriptor;
}
