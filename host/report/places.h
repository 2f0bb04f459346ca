/* Addresses in reports are link addresses, as the symbol files have them. */
#ifndef HOST_REPORT_PLACES_H
#define HOST_REPORT_PLACES_H

#include "host/profile/profile.h"

static inline uint64_t link_address(const struct profile *profile, uint32_t image, uint64_t offset)
{
    return offset + (image == PROFILE_NONE ? 0 : profile->images[image].link_base);
}

static inline uint64_t location_address(const struct profile *profile, uint32_t location)
{
    return link_address(profile, profile->locations[location].image,
                        profile->locations[location].offset);
}

static inline uint64_t function_address(const struct profile *profile, uint32_t function)
{
    return link_address(profile, profile->functions[function].image,
                        profile->functions[function].start);
}

/* The file that names an image's code, or else the image's own name. */
static inline const char *image_label(const struct profile *profile, uint32_t image)
{
    if (image == PROFILE_NONE)
        return "???";
    return profile->images[image].symbol_file ? profile->images[image].symbol_file
                                              : profile->images[image].name;
}

/* Both return escaped text for the caller to free. With `by_address`, a bare address stands for no
 * name. */
char *function_label(const struct profile *profile, uint32_t id, bool by_address);
char *location_label(const struct profile *profile, uint32_t id, bool by_address);

#endif
