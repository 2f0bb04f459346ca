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

#include "host/util/memory.h"

static bool make_raw(struct endpoint *endpoint, uint64_t baud)
{
    struct termios2 earlier, raw = {.c_cflag = BOTHER | CS8 | CREAD | CLOCAL,
                                    .c_ispeed = (speed_t)baud,
                                    .c_ospeed = (speed_t)baud};

    raw.c_cc[VMIN] = 1;
    if (ioctl(endpoint->descriptor, TCGETS2, &earlier) != 0)
        return false;
    endpoint->earlier_settings = xmemdup(&earlier, sizeof(earlier), sizeof(earlier));
    return ioctl(endpoint->descriptor, TCSETS2, &raw) == 0;
}

static int give_up(int descriptor)
{
    int cause = errno;

    if (descriptor >= 0)
        close(descriptor);
    errno = cause;
    return -1;
}

static int connect_unix(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (descriptor < 0)
        return descriptor;
    errno = ENAMETOOLONG;
    if (strlen(path) >= sizeof(address.sun_path))
        return give_up(descriptor);
    memcpy(address.sun_path, path, strlen(path));
    return connect(descriptor, (struct sockaddr *)&address, sizeof(address)) == 0
               ? descriptor
               : give_up(descriptor);
}

static int open_tcp(const char *name, bool listens, struct error *error)
{
    const char *colon = strrchr(name, ':');
    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM}, *found;
    int descriptor = -1;

    if (!colon) {
        error_set(error, EX_USAGE, "'%s' is not HOST:PORT", name);
        return -1;
    }

    bool bracketed = name[0] == '[' && colon[-1] == ']';
    char *host = xstrndup(name + bracketed, (size_t)(colon - name) - (bracketed ? 2 : 0));
    int refusal = getaddrinfo(*host ? host : "127.0.0.1", colon + 1, &wanted, &found);

    free(host);
    if (refusal) {
        error_set(error, EX_NOHOST, "%s: %s", name, gai_strerror(refusal));
        return -1;
    }
    for (const struct addrinfo *address = found; address && descriptor < 0;
         address = address->ai_next) {
        descriptor = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (descriptor < 0)
            continue;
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

static bool open_file(struct endpoint *endpoint, const char *path, uint64_t baud)
{
    struct stat status;
    bool is_device = stat(path, &status) == 0 && S_ISCHR(status.st_mode);

    endpoint->descriptor =
        open(path, O_CLOEXEC | O_NOCTTY | (is_device ? O_RDWR | O_NONBLOCK : O_RDONLY));
    if (endpoint->descriptor < 0)
        return false;
    endpoint->is_two_way = is_device && isatty(endpoint->descriptor);
    return !endpoint->is_two_way || make_raw(endpoint, baud);
}

static void explain_failure(const char *name, struct error *error)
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
    error_set(error,
              errno == EACCES         ? EX_NOPERM
              : errno == ECONNREFUSED ? EX_UNAVAILABLE
                                      : EX_NOINPUT,
              "%s: cannot open: %m%s", name, advice);
}

bool endpoint_open(struct endpoint *endpoint, const char *name, uint64_t baud, struct error *error)
{
    *endpoint = (struct endpoint){.descriptor = -1};
    if (strncasecmp(name, "unix:", 5) == 0)
        *endpoint = (struct endpoint){connect_unix(name + 5), true, NULL};
    else if (strncasecmp(name, "tcp:", 4) == 0)
        *endpoint = (struct endpoint){open_tcp(name + 4, false, error), true, NULL};
    else if (strcmp(name, "-") == 0)
        endpoint->descriptor = dup(STDIN_FILENO);
    else if (!open_file(endpoint, name, baud))
        endpoint->descriptor = give_up(endpoint->descriptor);
    if (endpoint->descriptor >= 0)
        return true;
    explain_failure(name, error);
    endpoint_close(endpoint);
    return false;
}

void endpoint_close(struct endpoint *endpoint)
{
    if (endpoint->descriptor >= 0 && endpoint->earlier_settings)
        ioctl(endpoint->descriptor, TCSETS2, endpoint->earlier_settings);
    if (endpoint->descriptor >= 0)
        close(endpoint->descriptor);
    free(endpoint->earlier_settings);
    *endpoint = (struct endpoint){.descriptor = -1};
}

bool is_network_name(const char *name)
{
    const char *colon = strrchr(name, ':');

    return colon && colon[1] && !strchr(name, '/') && !colon[1 + strspn(colon + 1, "0123456789")] &&
           access(name, F_OK) != 0;
}

int network_connect(const char *host_and_port, struct error *error)
{
    int descriptor = open_tcp(host_and_port, false, error);

    if (descriptor < 0)
        error_set(error, EX_OSERR, "%s: cannot connect: %m", host_and_port);
    return descriptor;
}

int network_accept_one(const char *host_and_port, struct error *error)
{
    int listener = open_tcp(host_and_port, true, error);
    int descriptor = listener < 0 ? -1 : accept4(listener, NULL, NULL, SOCK_CLOEXEC);

    if (descriptor < 0)
        error_set(error, EX_OSERR, "%s: cannot listen: %m", host_and_port);
    if (listener >= 0)
        close(listener);
    return descriptor;
}
