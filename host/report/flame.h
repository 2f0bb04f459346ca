/* A flame graph as an SVG file with no script. */
#ifndef HOST_REPORT_FLAME_H
#define HOST_REPORT_FLAME_H

#include "host/report/facts.h"
#include "host/report/selection.h"
#include "host/util/output.h"

struct flame_style {
    const char *title;
    text_list notes; /* the lines below it */

    /* If set, gives a function's colour as 0xRRGGBB; otherwise each image has one. */
    uint32_t (*colour)(const void *context, uint32_t function);
    const void *context;
};

void flame_write(struct output *out, const struct selection *selection,
                 const struct flame_style *style);

/* The same for an image in every report. */
uint32_t image_colour(const struct profile *profile, uint32_t image);

#endif
