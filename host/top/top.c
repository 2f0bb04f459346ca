#include "host/top/top.h"

#include <inttypes.h>
#include <stdio.h>

#include "host/top/terminal.h"
#include "host/util/clock.h"
#include "host/util/interrupt.h"

enum {
    PLAIN_COLUMNS = 1024,
    PLAIN_ROWS = 254,
    KEY_WAIT_MS = 100,
};

struct top {
    struct view view;
    const struct collection *collection;
    struct terminal *terminal; /* NULL for plain screens */
    struct output plain;
    bool quit;
    double shown_at, interval;
    uint64_t shown_bytes, shown_samples;
    char status[160];
};

static void write_screen(struct top *top)
{
    view_render(&top->view, PLAIN_COLUMNS, PLAIN_ROWS);
    output_printf(&top->plain, "%s\n\n%s\n", top->view.heading, top->view.columns);
    array_each (row, &top->view.rows)
        output_printf(&top->plain, "%5.1f%s\n", row->share, row->text);
    output_text(&top->plain, "---\n");
    output_flush(&top->plain);
}

static void update_status(struct top *top, double seconds)
{
    const struct profile_quality *quality = &top->view.profile->quality;
    struct feed_status link = top->collection->feed->status;
    double rate = (double)(link.bytes_received - top->shown_bytes) / seconds;
    char load[32];

    if (link.trouble)
        snprintf(load, sizeof(load), "%s", link.trouble);
    else if (link.bytes_per_second_limit)
        snprintf(load, sizeof(load), "%.0f%%", 100 * rate / (double)link.bytes_per_second_limit);
    else
        snprintf(load, sizeof(load), "%.0f kB/s", rate / 1e3);
    snprintf(top->status, sizeof(top->status),
             "%.0f samples/s | link %s | %" PRIu64 " dropped, %" PRIu64 " lost",
             (double)(quality->recorded - top->shown_samples) / seconds, load, quality->dropped,
             quality->lost_on_link);
    top->shown_bytes = link.bytes_received;
    top->shown_samples = quality->recorded;
}

static void on_tick(void *context)
{
    struct top *top = context;
    double now = monotonic_seconds();
    enum terminal_wish wish =
        top->terminal ? terminal_read_keys(top->terminal, &top->view, 0) : WISH_NOTHING;
    bool is_due = now >= top->shown_at + top->interval;

    if (wish == WISH_QUIT) {
        top->quit = true;
        feed_stop(top->collection->feed);
    }
    if (is_due) {
        update_status(top, now - top->shown_at);
        top->shown_at = now;
        if (!top->terminal || !terminal_is_paused(top->terminal))
            view_advance(&top->view);
    }
    if (top->terminal && (is_due || wish))
        terminal_draw(top->terminal, &top->view, top->status);
    else if (is_due && top->view.profile->counter_count)
        write_screen(top);
}

/* The samples stay on the screen, to be explored. */
static void linger(struct top *top)
{
    enum terminal_wish wish = WISH_REDRAW;

    top->view.options.accumulates = true;
    for (; wish != WISH_QUIT && !interrupt_signal();
         wish = terminal_read_keys(top->terminal, &top->view, KEY_WAIT_MS)) {
        if (wish)
            terminal_draw(top->terminal, &top->view, "the log has ended");
    }
}

int top_run(struct collection *collection, struct target_request *request,
            const struct top_options *options, struct error *error)
{
    struct top top = {.collection = collection,
                      .terminal = options->output || error->status ? NULL : terminal_open(),
                      .interval = options->interval > 0 ? options->interval : 1,
                      .shown_at = monotonic_seconds(),
                      .status = "waiting for samples"};

    view_init(&top.view, collection->profile, options);
    if (top.terminal) {
        request->link.console = terminal_note;
        request->link.console_context = top.terminal;
        terminal_draw(top.terminal, &top.view, top.status);
    } else {
        output_open(&top.plain, options->output, request->link.files, error);
    }
    collection->on_tick = on_tick;
    collection->tick_context = &top;

    int status = collect(collection, request, error);

    collection->on_tick = NULL;
    collection->tick_context = NULL;
    view_advance(&top.view);
    if (top.terminal && !top.quit && !error->status && collection->profile->quality.recorded)
        linger(&top);
    else if (!top.terminal && top.view.latest_read)
        write_screen(&top);
    if (top.terminal)
        terminal_close(top.terminal);
    if (!error->status)
        output_flush(&top.plain);
    output_discard(&top.plain);
    view_free(&top.view);
    return status ? status : error->status;
}
