/* What top shows, as lines of text. It keeps its own counts, so no switch of view loses any. */
#ifndef HOST_TOP_VIEW_H
#define HOST_TOP_VIEW_H

#include "host/profile/profile.h"
#include "host/util/array.h"

/* Zero is the default for each. */
struct top_options {
    double interval;  /* seconds between screens; 1 by default */
    double threshold; /* the least share shown, in percent; 0.5 by default, and negative for 0 */
    bool accumulates; /* otherwise each screen shows only the last interval */
    bool calltree, skips_links;
    bool by_address, by_offset;
    bool pmcstat_layout; /* off a terminal, keep to its column widths and percentages */
    size_t max_depth;
    const char *output; /* for plain screens; standard output by default */
};

struct view_row {
    double share;
    char *text;        /* escaped; it follows the share */
    uint32_t function; /* PROFILE_NONE if the row is about none */
};

struct view {
    struct profile *profile;
    struct top_options options;
    uint32_t counter;     /* whose event is shown */
    bool splits_counters; /* show that counter alone, not all of its name */
    uint32_t cpu, thread; /* PROFILE_NONE for all */
    uint32_t opened;      /* the function whose callers and lines are shown, or PROFILE_NONE */
    char search[64];

    ARRAY(struct profile_count)
    earlier, latest; /* by stack: all before the last interval, and in it */
    uint64_t earlier_read, latest_read;

    char *heading;
    const char *columns;
    ARRAY(struct view_row) rows;
};

void view_init(struct view *view, struct profile *profile, const struct top_options *options);
void view_free(struct view *view);

/* Ends an interval. */
void view_advance(struct view *view);

/* Makes the heading and the rows anew. */
void view_render(struct view *view, size_t width, size_t most_rows);

/* Each moves on to the next choice, and from the last back to the first. */
void view_next_counter(struct view *view);
void view_next_cpu(struct view *view);
void view_next_thread(struct view *view);

#endif
