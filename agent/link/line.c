#include "agent/link/line.h"

#include "format/wire/encoder.h"

enum {
    QUEUE_BYTES = 1024, /* so that the line stays busy while the next frame is made */
    FLUSHES_PER_SECOND = 10,
    MOST_BYTES_READ = 64,
    MOST_EXTRA_MEMORY = 256 * 1024,
};

struct line_link {
    struct transport transport;
    struct shared_reader reader;
    bool raw;
    uint64_t tsc_hz;

    struct encoder encoder;
    uint64_t record[PMCLOG_MAX_RECORD / 8];
    bool has_record;      /* taken from the buffer, and not yet by the encoder */
    uint64_t flush_tsc;   /* when an unfinished frame goes out anyway */
    struct encoded frame; /* on its way into the queue */
    uint32_t frame_offset;

    uint8_t queue[QUEUE_BYTES];
    uint32_t queue_head, queue_tail;

    struct frame_receiver receiver;
    uint8_t request_frame[FRAME_CONTROL_BYTES], reply_frame[FRAME_CONTROL_BYTES];
    char request[CONTROL_MAX_MESSAGE];
    uint32_t sequence;     /* of the last request */
    uint32_t reply_length; /* 0 until there has been a request */
    bool reply_waits;
};

static void open(void *state, size_t size, const struct link_settings *settings,
                 const struct buffer *buffer, uint64_t tsc_hz)
{
    struct line_link *link = state;

    link->transport = settings->transport;
    link->raw = settings->raw;
    link->tsc_hz = tsc_hz;
    link->receiver = (struct frame_receiver){.bytes = link->request_frame,
                                             .capacity = sizeof link->request_frame};
    shared_reader_open(&link->reader, buffer->header, shared_buffer_size(&buffer->geometry));
    encoder_init(&link->encoder, link + 1, size - sizeof *link, link->transport.baud);
    link->encoder.listens = link->transport.two_way;
}

static bool queue_is_empty(const struct line_link *link)
{
    return link->queue_head == link->queue_tail;
}

/* Returns whether the transport took anything. */
static bool transmit(struct line_link *link)
{
    const uint32_t tail = link->queue_tail;

    /* The second turn is for bytes that have wrapped round to the queue's start. */
    for (unsigned turn = 0; turn < 2 && !queue_is_empty(link); turn++) {
        const uint32_t offset = link->queue_tail % QUEUE_BYTES;
        const uint32_t waiting = link->queue_head - link->queue_tail;
        const uint32_t size = waiting < QUEUE_BYTES - offset ? waiting : QUEUE_BYTES - offset;
        const size_t taken =
            link->transport.ops->write(link->transport.state, link->queue + offset, size);

        link->queue_tail += (uint32_t)taken;
        if (taken < size)
            break;
    }
    return link->queue_tail != tail;
}

/* Returns whether the whole frame is in the queue. */
static bool enqueue(struct line_link *link)
{
    struct encoded *frame = &link->frame;

    while (frame->length && frame->copies) {
        if (link->queue_head - link->queue_tail == QUEUE_BYTES)
            return false;
        link->queue[link->queue_head++ % QUEUE_BYTES] = frame->bytes[link->frame_offset++];
        if (link->frame_offset == frame->length) {
            link->frame_offset = 0;
            frame->copies--;
        }
    }
    return true;
}

/* Makes the next piece of output. False if there is nothing to make it from. */
static bool produce(struct line_link *link, uint64_t now)
{
    struct pmclog_header *record = (struct pmclog_header *)link->record;

    if (link->reply_waits) {
        link->reply_waits = false;
        link->frame = (struct encoded){link->reply_frame, link->reply_length, 1, false};
        return true;
    }
    if (!link->has_record && shared_reader_next(&link->reader, record) != SHARED_OK)
        return false;
    if (link->raw) {
        link->frame = (struct encoded){(const uint8_t *)record, record->length, 1, true};
        return true;
    }
    if (!link->encoder.frame_is_open)
        link->flush_tsc = now + link->tsc_hz / FLUSHES_PER_SECOND;
    link->frame = encoder_add(&link->encoder, record);
    link->has_record = !link->frame.taken;
    return true;
}

static void send(void *state, uint32_t most_records, uint64_t now)
{
    struct line_link *link = state;

    while (enqueue(link) && most_records-- && produce(link, now))
        continue;
    if (link->encoder.frame_is_open && queue_is_empty(link) && now >= link->flush_tsc) {
        link->frame = encoder_flush(&link->encoder);
        enqueue(link);
    }
    transmit(link);
}

static enum link_progress flush(void *state, uint64_t now)
{
    struct line_link *link = state;
    const bool has_room = enqueue(link), produced = has_room && produce(link, now);

    if (has_room && !produced) {
        link->frame = encoder_flush(&link->encoder);
        if (!link->frame.length && queue_is_empty(link) &&
            link->transport.ops->has_drained(link->transport.state))
            return LINK_EMPTY;
    }
    return transmit(link) || produced ? LINK_MOVED : LINK_WAITS;
}

/* A request that is sent again gets the same reply, and is not carried out twice. */
static bool read_request(struct line_link *link, struct frame_reader *reader, struct span *request)
{
    uint32_t sequence, size = sizeof link->request;
    const uint64_t kind = frame_get(reader, FRAME_KIND_BITS);
    const bool is_replying = link->frame.bytes == link->reply_frame && link->frame.copies;

    if (kind == FRAME_RECEIPT)
        encoder_hear(&link->encoder, reader);
    if (kind != FRAME_REQUEST || is_replying ||
        !frame_read_message(reader, &sequence, link->request, &size))
        return false;
    link->reply_waits = link->reply_length && sequence == link->sequence;
    link->sequence = sequence;
    *request = (struct span){link->request, size};
    return !link->reply_waits;
}

static bool receive(void *state, struct span *request)
{
    struct line_link *link = state;
    const struct transport *transport = &link->transport;
    struct frame_reader reader;
    uint8_t byte;

    if (!transport->two_way || link->raw)
        return false;
    for (unsigned i = 0; i < MOST_BYTES_READ && transport->ops->read(transport->state, &byte);
         i++) {
        if (frame_receive(&link->receiver, byte, &reader) == FRAME_WHOLE &&
            read_request(link, &reader, request))
            return true;
    }
    return false;
}

static void reply(void *state, const struct control_reply *answer, uint32_t size)
{
    struct line_link *link = state;

    link->reply_length =
        frame_write_message(link->reply_frame, FRAME_REPLY, link->sequence, answer, size);
    link->reply_waits = true;
}

static void close(void *state)
{
    const struct transport *transport = &((const struct line_link *)state)->transport;

    transport->ops->close(transport->state);
}

const struct link_ops line_link_ops = {
    .least_memory = sizeof(struct line_link) + ENCODER_MIN_MEMORY,
    .most_extra = MOST_EXTRA_MEMORY,
    .open = open,
    .send = send,
    .flush = flush,
    .receive = receive,
    .reply = reply,
    .close = close,
};
