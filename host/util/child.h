/* Helper programs, started without a shell. They end when we do. */
#ifndef HOST_UTIL_CHILD_H
#define HOST_UTIL_CHILD_H

#include <stdio.h>
#include <sys/types.h>

/* `descriptors` become its 0, 1, 2 and so on; -1 is /dev/null. Returns -1 on failure. */
pid_t child_start(const char *const *arguments, const int *descriptors, int descriptor_count);

/* A child whose input and output are ours. */
struct conversation {
    pid_t child; /* 0 if it could not be started */
    FILE *to, *from;
};

struct conversation conversation_start(const char *const *arguments);
void conversation_end(struct conversation *conversation);

#endif
