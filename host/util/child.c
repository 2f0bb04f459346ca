#include "host/util/child.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

enum {
    MOST_DESCRIPTORS = 32
};

_Noreturn static void become(const char *const *arguments, const int *descriptors, int count)
{
    int moved[MOST_DESCRIPTORS];

    /* In a group of its own, it does not get the Ctrl-C that asks us to finish in good order. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    signal(SIGPIPE, SIG_DFL);
    for (int i = 0; i < count; i++)
        moved[i] =
            fcntl(descriptors[i] < 0 ? open("/dev/null", O_RDWR | O_CLOEXEC) : descriptors[i],
                  F_DUPFD_CLOEXEC, MOST_DESCRIPTORS);
    for (int i = 0; i < count; i++)
        dup2(moved[i], i);
    execvp(arguments[0], (char *const *)arguments);
    dprintf(STDERR_FILENO, "cannot run %s: %m\n", arguments[0]);
    _exit(EX_UNAVAILABLE);
}

pid_t child_start(const char *const *arguments, const int *descriptors, int descriptor_count)
{
    pid_t child = fork();

    if (!child)
        become(arguments, descriptors, descriptor_count);
    return child;
}

struct conversation conversation_start(const char *const *arguments)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return (struct conversation){0};

    pid_t child = child_start(arguments, (const int[]){ends[1], ends[1], -1}, 3);

    close(ends[1]);
    if (child < 0) {
        close(ends[0]);
        return (struct conversation){0};
    }
    return (struct conversation){child, fdopen(fcntl(ends[0], F_DUPFD_CLOEXEC, 0), "w"),
                                 fdopen(ends[0], "r")};
}

void conversation_end(struct conversation *conversation)
{
    if (!conversation->child)
        return;
    kill(conversation->child, SIGKILL);
    waitpid(conversation->child, NULL, 0);
    fclose(conversation->to);
    fclose(conversation->from);
    conversation->child = 0;
}
