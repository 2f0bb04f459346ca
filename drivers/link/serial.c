#include "drivers/link/serial.h"

#include "arch/x86_64/hw.h"

enum {
    FLUSHES_PER_SECOND = 10,
    MOST_BURSTS = 8, /* an emulated port is never full */
    MOST_BYTES_READ = 64,
    STALL_PER_SECOND = 4,
    LONGEST_FLUSH_SECONDS = 30,
    BITS_PER_BYTE = 10,
};

bool serial_link_open(void *memory, size_t size, const struct serial_settings *settings,
                      struct message *why)
{
    struct serial_link *link = memory;

    if (!uart_open(&link->uart, &settings->address, settings->baud, why))
        return false;
    link->raw = settings->raw;
    link->tsc_hz = settings->tsc_hz;
    link->answer = settings->answer;
    link->receiver =
        (struct frame_receiver){.bytes = link->request, .capacity = sizeof link->request};
    encoder_init(&link->encoder, link + 1, size - sizeof *link, link->uart.baud);
    link->encoder.listens = !link->uart.address.shared;
    return true;
}

static void transmit(struct serial_link *link, uint64_t now)
{
    const struct uart *uart = &link->uart;

    for (unsigned burst = 0; burst < MOST_BURSTS && link->queue_tail != link->queue_head; burst++) {
        const uint32_t waiting = link->queue_head - link->queue_tail;
        const uint32_t count = waiting < uart->burst ? waiting : uart->burst;

        if (now < link->line_free_tsc || !uart_can_write(uart))
            return;
        for (uint32_t i = 0; i < count; i++)
            uart_write(uart, link->queue[link->queue_tail++ % SERIAL_QUEUE_BYTES]);
        if (uart->address.paced) {
            /* The FIFO empties while its last byte is still on the line. */
            const uint64_t byte_time = link->tsc_hz * BITS_PER_BYTE / uart->baud + 1;
            const uint64_t start =
                now - link->line_free_tsc < byte_time ? link->line_free_tsc : now;

            link->line_free_tsc = start + count * byte_time;
        }
    }
}

/* Returns whether the whole frame is in the queue. */
static bool enqueue(struct serial_link *link)
{
    struct encoded *frame = &link->frame;

    while (frame->length && frame->copies) {
        if (link->queue_head - link->queue_tail == SERIAL_QUEUE_BYTES)
            return false;
        link->queue[link->queue_head++ % SERIAL_QUEUE_BYTES] = frame->bytes[link->frame_offset++];
        if (link->frame_offset == frame->length) {
            link->frame_offset = 0;
            frame->copies--;
        }
    }
    return true;
}

/* Makes the next piece of output. False if there is nothing to make it from. */
static bool produce(struct serial_link *link, struct shared_reader *records, uint64_t now)
{
    struct pmclog_header *record = (struct pmclog_header *)link->record;

    if (link->reply_waits) {
        link->reply_waits = false;
        link->frame = (struct encoded){link->reply, link->reply_length, 1, false};
        return true;
    }
    if (!link->has_record && shared_reader_next(records, record) != SHARED_OK)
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

/* A request that is sent again gets the same reply, and is not carried out twice. */
static void serve(struct serial_link *link, struct frame_reader *reader)
{
    char request[CONTROL_MAX_MESSAGE];
    struct control_reply reply;
    uint32_t sequence, size = sizeof request;
    const uint64_t kind = frame_get(reader, FRAME_KIND_BITS);

    if (kind == FRAME_RECEIPT)
        encoder_hear(&link->encoder, reader);
    if (kind != FRAME_REQUEST || !frame_read_message(reader, &sequence, request, &size) ||
        (link->frame.bytes == link->reply && link->frame.copies))
        return;
    if (!link->reply_length || sequence != link->reply_sequence) {
        size = link->answer(request, size, &reply);
        link->reply_length = frame_write_message(link->reply, FRAME_REPLY, sequence, &reply, size);
        link->reply_sequence = sequence;
    }
    link->reply_waits = true;
}

static void receive(struct serial_link *link)
{
    struct frame_reader reader;
    uint8_t byte;

    for (unsigned i = 0; i < MOST_BYTES_READ && uart_read(&link->uart, &byte); i++) {
        if (frame_receive(&link->receiver, byte, &reader) == FRAME_WHOLE)
            serve(link, &reader);
    }
}

static void service(void *state, struct shared_reader *records, uint32_t most_records)
{
    struct serial_link *link = state;
    const uint64_t now = hw_rdtsc();

    if (!link->uart.address.shared && !link->raw)
        receive(link);
    while (enqueue(link) && most_records-- && produce(link, records, now))
        continue;
    if (link->encoder.frame_is_open && link->queue_head == link->queue_tail &&
        now >= link->flush_tsc) {
        link->frame = encoder_flush(&link->encoder);
        enqueue(link);
    }
    transmit(link, now);
}

static bool flush(void *state, struct shared_reader *records)
{
    struct serial_link *link = state;
    const uint64_t start = hw_rdtsc();
    uint64_t progress = start;

    for (uint64_t now = start; now - progress < link->tsc_hz / STALL_PER_SECOND &&
                               now - start < link->tsc_hz * LONGEST_FLUSH_SECONDS;
         now = hw_rdtsc()) {
        const uint32_t tail = link->queue_tail;

        if (enqueue(link) && !produce(link, records, now)) {
            link->frame = encoder_flush(&link->encoder);
            if (!link->frame.length && link->queue_head == tail && uart_is_idle(&link->uart))
                return true;
        }
        transmit(link, now);
        if (link->queue_tail != tail)
            progress = now;
        else if (link->queue_head != tail)
            hw_spin(500);
    }
    return false;
}

static void close(void *state)
{
    uart_close(&((const struct serial_link *)state)->uart);
}

const struct link_ops serial_link_ops = {.service = service, .flush = flush, .close = close};
