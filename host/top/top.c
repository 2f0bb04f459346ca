#include "host/top/top.h"

#include <inttypes.h>
#include <stdio.h>

#include "host/cli/command.h"
#include "host/top/terminal.h"
#include "host/util/output.h"

enum {
    PLAIN_COLUMNS = 1024,
    PLAIN_ROWS = 254,
    KEY_WAIT_MS = 100,
};

struct top {
    struct view view;
    struct feed *feed;
    bool on_terminal, quit;
    struct output plain;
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
    struct feed_status link = top->feed->status;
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
    enum terminal_wish wish = top->on_terminal ? terminal_read_keys(&top->view, 0) : WISH_NOTHING;
    bool is_due = now >= top->shown_at + top->interval;

    if (wish == WISH_QUIT) {
        top->quit = true;
        feed_stop(top->feed);
    }
    if (is_due) {
        update_status(top, now - top->shown_at);
        top->shown_at = now;
        if (!top->on_terminal || !terminal_is_paused())
            view_advance(&top->view);
    }
    if (top->on_terminal && (is_due || wish))
        terminal_draw(&top->view, top->status);
    else if (is_due && top->view.profile->counter_count)
        write_screen(top);
}

/* The samples stay on the screen, to be explored. */
static void linger(struct top *top)
{
    enum terminal_wish wish = WISH_REDRAW;

    top->view.options.accumulates = true;
    for (; wish != WISH_QUIT && !feed_signal();
         wish = terminal_read_keys(&top->view, KEY_WAIT_MS)) {
        if (wish)
            terminal_draw(&top->view, "the log has ended");
    }
}

int top_run(struct collection *collection, struct target_request *request,
            const struct top_options *options)
{
    struct top top = {.interval = options->interval > 0 ? options->interval : 1,
                      .status = "waiting for samples"};
    struct collection watched = *collection;

    view_init(&top.view, collection->profile, options);
    top.on_terminal = !options->output && terminal_open();
    if (top.on_terminal) {
        request->link.console = terminal_note;
        terminal_draw(&top.view, top.status);
    } else {
        output_open(&top.plain, options->output, request->link.files, request->link.error);
    }
    top.feed = watched.feed = watched.feed ? watched.feed : target_open(request);
    top.shown_at = monotonic_seconds();
    watched.on_tick = on_tick;
    watched.tick_context = &top;

    int status = collect(&watched);

    view_advance(&top.view);
    if (top.on_terminal && !top.quit && collection->profile->quality.recorded)
        linger(&top);
    else if (!top.on_terminal && top.view.latest_read)
        write_screen(&top);
    terminal_close();
    output_close(&top.plain);
    view_free(&top.view);
    return status;
}
