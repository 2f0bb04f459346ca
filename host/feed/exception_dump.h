/*
 * Reads the report that EDK2 firmware prints on its console after a CPU exception:
 *
 *     !!!! X64 Exception Type - 0D(#GP - General Protection)  CPU Apic ID - 00000000 !!!!
 *     ExceptionData - 0000000000000000
 *     RIP  - 000000001E17259A, CS  - 0000000000000038, RFLAGS - 0000000000000246
 *     ...
 *     !!!! Find image based on IP(0x1E17259A) ...
 */
#ifndef HOST_FEED_EXCEPTION_DUMP_H
#define HOST_FEED_EXCEPTION_DUMP_H

#include "format/extension.h"

/* All zeros before one has begun. */
struct exception_dump {
    struct extension_exit crash; /* with EXIT_CRASHED from the first line on */
    bool has_place, is_whole;
};

/* Takes each line of the console. Only the first dump counts. Returns whether `crash` changed. */
bool exception_dump_add(struct exception_dump *dump, const char *line);

#endif
