#include "host/feed/exception_dump.h"

#include <stdlib.h>
#include <string.h>

/* Leaves `*number` as it is unless hex digits follow the label. Returns whether that is there. */
static bool read_labelled(const char *line, const char *label, uint64_t *number)
{
    const char *found = strstr(line, label);
    char *end;

    if (!found)
        return false;

    uint64_t value = strtoull(found + strlen(label), &end, 16);

    if (end != found + strlen(label))
        *number = value;
    return true;
}

bool exception_dump_add(struct exception_dump *dump, const char *line)
{
    uint64_t vector = CRASH_UNKNOWN, address = 0;

    if (!dump->crash.reason) {
        if (!read_labelled(line, "!!!! X64 Exception Type -", &vector))
            return false;
        dump->crash = (struct extension_exit){EXIT_CRASHED, vector, 0};
        return true;
    }
    if (!dump->has_place && read_labelled(line, "RIP  -", &address)) {
        dump->crash.address = address;
        dump->has_place = true;
        return true;
    }
    dump->is_whole |= dump->has_place && strstr(line, "!!!!");
    return false;
}
