/* Opens the ends of byte streams: serial devices, sockets and files. */
#ifndef HOST_FEED_ENDPOINT_H
#define HOST_FEED_ENDPOINT_H

#include <stdbool.h>
#include <stdint.h>

/* A device, a file, "-", unix:PATH or tcp:HOST:PORT. Returns -1, with errno set, on failure. */
int endpoint_open(const char *name, uint64_t baud, bool *two_way);

/* Exits with a message that says why the last endpoint_open() failed, and what to do. */
_Noreturn void endpoint_fail(const char *name);

/* Gives a terminal its settings back. That also happens at exit. */
void endpoint_close(int descriptor);

/* Whether it is HOST:PORT, as pmcstat takes it, and no file of that name exists. */
bool is_network_name(const char *name);

/* Both exit with a message on failure. An empty HOST listens on the loopback address. */
int network_connect(const char *host_and_port);
int network_accept_one(const char *host_and_port);

#endif
