#include <signal.h>
#include <stdio.h>

#include "host/cli/command.h"
#include "host/util/diag.h"
#include "host/util/interrupt.h"

int main(int argc, char **argv)
{
    int status = command_dispatch(argc, argv);

    if (fflush(stdout) != 0 || ferror(stdout)) {
        diag_note("cannot write to standard output: %m");
        return EX_IOERR;
    }
    if (status > EXIT_BY_SIGNAL) {
        /* Only then does a shell know to leave the loop or script that runs us. */
        signal(status - EXIT_BY_SIGNAL, SIG_DFL);
        raise(status - EXIT_BY_SIGNAL);
    }
    return status;
}
