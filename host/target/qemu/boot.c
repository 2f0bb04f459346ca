/*
 * A running QEMU, as a feed. It passes the link's records on.
 * The agent's close record is held back until the end of the run is known.
 */
#include "host/target/qemu/boot.h"

#include <poll.h>

#include "host/feed/shared.h"
#include "host/target/qemu/program.h"
#include "host/target/qemu/serial_pipes.h"
#include "host/target/qemu/watch.h"
#include "host/util/interrupt.h"

enum {
    RECORDS_PER_WATCH = 1024,
    LINK_WAIT_MS = 2,
};

struct guest {
    struct feed feed;
    const struct target_request *request;
    struct feed *link;
    struct serial_pipes pipes;
    struct qemu_process qemu;
    struct watch watch;
    enum {
        PASSING_RECORDS,
        AWAITING_END,
        WRITING_CLOSE,
        FINISHED,
    } stage;
    bool files_are_noted;
};

static void lose_qemu(struct guest *guest)
{
    guest->feed.can_request = false;
    guest->link->operations->drain(guest->link);
}

static void poll_guest(struct guest *guest)
{
    struct qemu_process *qemu = &guest->qemu;
    bool was_running = qemu->pid;

    watch_poll(&guest->watch);
    if (qemu->is_up && !guest->files_are_noted) {
        guest->files_are_noted = true;
        qemu_list_files(qemu, guest->request->link.files);
        serial_pipes_remove(&guest->pipes);
    }
    guest->feed.status.bytes_received = guest->link->status.bytes_received;
    if (was_running && !qemu->pid)
        lose_qemu(guest);
}

static void note_record(struct guest *guest, const struct pmclog_header *record)
{
    struct evidence *evidence = &guest->watch.evidence;

    guest->link->records++;
    evidence->has_log = true;
    evidence->samples += record->type == PMCLOG_CALLCHAIN;
    evidence->log_is_closed = record->type == PMCLOG_CLOSE;
    if (record->type != PMCLOG_USER_DATA)
        return;

    const struct extension_writer *writer =
        extension_payload(record, EXTENSION_WRITER, sizeof(*writer));

    if (writer)
        evidence->runs_alone = writer->cpu_count == 1 && guest->request->boot.cpus <= 1 &&
                               !(writer->flags & WRITER_EMULATED_PMU);
    extension_read_exit(record, &evidence->agent_exit);
    if (extension_payload(record, EXTENSION_MESSAGE, 0))
        watch_hide_progress(&guest->watch);
}

static enum feed_state pass_record(struct guest *guest, int timeout_ms,
                                   const struct pmclog_header **record)
{
    enum feed_state state =
        guest->link->operations->next(guest->link, MIN(timeout_ms, LINK_WAIT_MS), record);

    if (state == FEED_RECORD)
        note_record(guest, *record);
    if (state == FEED_END || guest->watch.evidence.log_is_closed) {
        guest->stage = AWAITING_END;
        guest->feed.can_request = false;
        return FEED_IDLE;
    }
    if (state == FEED_IDLE || guest->feed.records % RECORDS_PER_WATCH == 0)
        poll_guest(guest);
    return state;
}

static enum feed_state await_end(struct guest *guest, const struct pmclog_header **record)
{
    const struct evidence *evidence = &guest->watch.evidence;

    poll_guest(guest);
    if (guest->qemu.pid && !guest->feed.stopping &&
        (evidence->cause || outcome_awaits_text(evidence))) {
        poll(NULL, 0, LINK_WAIT_MS);
        return FEED_IDLE;
    }

    struct extension_exit exit = outcome_decide(evidence);

    guest->stage = WRITING_CLOSE;
    guest->watch.is_over = true;
    if (!evidence->has_log || memcmp(&exit, &evidence->agent_exit, sizeof(exit)) == 0)
        return FEED_IDLE;
    *record = feed_make_exit(&guest->feed, exit);
    return FEED_RECORD;
}

static enum feed_state write_close(struct guest *guest, const struct pmclog_header **record)
{
    const struct evidence *evidence = &guest->watch.evidence;
    struct pmclog_header *close = &guest->feed.made.header;

    guest->stage = FINISHED;
    if (!evidence->has_log || !(evidence->log_is_closed || outcome_closes_log(evidence)))
        return FEED_END;
    *close = pmclog_make_header(PMCLOG_CLOSE, sizeof(*close), guest->feed.run.last_tsc);
    *record = close;
    return FEED_RECORD;
}

static enum feed_state next(struct feed *feed, int timeout_ms, const struct pmclog_header **record)
{
    struct guest *guest = (struct guest *)feed;

    switch (guest->stage) {
    case PASSING_RECORDS:
        return pass_record(guest, timeout_ms, record);
    case AWAITING_END:
        return await_end(guest, record);
    case WRITING_CLOSE:
        return write_close(guest, record);
    default:
        return FEED_END;
    }
}

static bool has_ended(void *context)
{
    struct guest *guest = context;

    poll_guest(guest);
    return !guest->qemu.pid;
}

/* To wait for a crashed guest's agent would only add samples of the firmware's dead loop. */
static bool has_given_all(const struct guest *guest)
{
    return guest->watch.evidence.cause == STOP_EXCEPTION && guest->watch.evidence.samples &&
           !qemu_uses_serial(&guest->request->boot);
}

static bool request(struct feed *feed, const char *text, struct control_reply *reply)
{
    struct guest *guest = (struct guest *)feed;

    return guest->watch.evidence.has_log && !has_given_all(guest) &&
           guest->link->operations->request(guest->link, text, reply);
}

static void drain(struct feed *feed)
{
    struct guest *guest = (struct guest *)feed;

    poll_guest(guest);
    qemu_kill(&guest->qemu);
    lose_qemu(guest);
}

static int close_guest(struct feed *feed)
{
    struct guest *guest = (struct guest *)feed;

    qemu_close(&guest->qemu);
    watch_hide_progress(&guest->watch);
    serial_pipes_remove(&guest->pipes);

    int link_status = guest->link->operations->close(guest->link);
    int status = guest->watch.is_over ? outcome_report(&guest->watch.evidence, feed->name) : 0;

    free(guest);
    return status ? status : link_status;
}

/* Fills in the link's part of `channels`. */
static struct feed *open_link(struct guest *guest, struct qemu_channels *channels,
                              struct error *error)
{
    const struct target_request *request = guest->request;

    if (qemu_uses_serial(&request->boot)) {
        struct feed *link = serial_pipes_open(&guest->pipes, &request->link, error);

        channels->link_pipes = guest->pipes.path;
        return link;
    }
    if (request->link.save_wire)
        error_set(error, EX_USAGE, "--save-wire needs --link serial");
    channels->buffer = memory_file(NULL, qemu_buffer_bytes(&request->boot, error), error);
    return channels->buffer < 0
               ? NULL
               : shared_feed_open(channels->buffer, "the guest's shared buffer", error);
}

static struct guest *new_guest(const struct target_request *wanted, struct error *error)
{
    static const struct feed_operations operations = {next, request, drain, close_guest};
    struct guest *guest = xcalloc(1, sizeof(*guest));

    guest->feed = (struct feed){.operations = &operations,
                                .name = wanted->name ? wanted->name : wanted->boot.disk,
                                .error = error,
                                .status.bytes_per_second_limit = wanted->link.baud / 10,
                                .can_request = true,
                                .owns_session = true,
                                .passes_on_signal = true};
    guest->request = wanted;
    watch_init(&guest->watch, &guest->feed, &guest->qemu, wanted);
    return guest;
}

struct feed *boot_target(const struct target_request *request, struct error *error)
{
    struct guest *guest = new_guest(request, error);
    struct qemu_channels channels = {.buffer = -1};

    interrupt_catch();
    guest->link = open_link(guest, &channels, error);
    if (!guest->link) {
        serial_pipes_remove(&guest->pipes);
        free(guest);
        return NULL;
    }
    guest->link->target_is_gone = has_ended;
    guest->link->context = guest;
    if (!qemu_start(&guest->qemu, request, channels, error)) {
        close_guest(&guest->feed);
        return NULL;
    }
    watch_start(&guest->watch);
    return &guest->feed;
}
