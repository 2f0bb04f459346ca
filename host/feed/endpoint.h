/* Opens the ends of byte streams: serial devices, sockets and files. */
#ifndef HOST_FEED_ENDPOINT_H
#define HOST_FEED_ENDPOINT_H

#include <stdint.h>

#include "host/util/error.h"

struct endpoint {
    int descriptor; /* -1 while it is closed */
    bool is_two_way;
    struct termios2 *earlier_settings; /* of a serial device; otherwise NULL */
};

/* A device, a file, "-", unix:PATH or tcp:HOST:PORT. The error says what to do about a failure. */
bool endpoint_open(struct endpoint *endpoint, const char *name, uint64_t baud, struct error *error);

/* Gives a serial device its settings back. */
void endpoint_close(struct endpoint *endpoint);

/* Whether it is HOST:PORT, as pmcstat takes it, and no file of that name exists. */
bool is_network_name(const char *name);

/* Both return a descriptor, or -1. An empty HOST is the loopback address. */
int network_connect(const char *host_and_port, struct error *error);
int network_accept_one(const char *host_and_port, struct error *error);

#endif
