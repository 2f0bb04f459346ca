/* The signals by which a user ends a command: SIGINT, SIGTERM and SIGHUP. */
#ifndef HOST_UTIL_INTERRUPT_H
#define HOST_UTIL_INTERRUPT_H

enum {
    EXIT_BY_SIGNAL = 128 /* a status of this plus N makes the program end by signal N */
};

/* From here on they are only noted, so that the command can end in good order. */
void interrupt_catch(void);

/* The one that was caught, or 0. */
int interrupt_signal(void);

#endif
