#include "host/report/places.h"

#include <inttypes.h>

#include "host/util/escape.h"
#include "host/util/memory.h"

char *function_label(const struct profile *profile, uint32_t id, bool by_address)
{
    const struct profile_function *function = &profile->functions[id];

    if (by_address && function->kind == PROFILE_FUNCTION_NAMELESS &&
        profile->images[function->image].symbol_file)
        return xasprintf("0x%" PRIx64, function_address(profile, id));
    return escape_copy(function->name, ESCAPE_TEXT);
}

char *location_label(const struct profile *profile, uint32_t id, bool by_address)
{
    const struct profile_location *location = &profile->locations[id];
    const struct profile_function *function = &profile->functions[location->function];

    if (by_address || function->kind != PROFILE_FUNCTION_NAMED)
        return xasprintf("0x%" PRIx64, location_address(profile, id));

    char *name = escape_copy(function->name, ESCAPE_TEXT);
    char *label = xasprintf("%s+%#" PRIx64, name, location->offset - function->start);

    free(name);
    return label;
}
