/* Records out and control messages in, over a 16550. */
#ifndef DRIVERS_LINK_SERIAL_H
#define DRIVERS_LINK_SERIAL_H

#include "drivers/link.h"
#include "drivers/link/uart.h"
#include "format/wire/encoder.h"

enum {
    SERIAL_QUEUE_BYTES = 1024, /* so that the line stays busy while the next frame is made */
};

struct serial_link {
    struct uart uart;
    bool raw;
    uint64_t tsc_hz;
    control_handler *answer;

    struct encoder encoder;
    uint64_t record[PMCLOG_MAX_RECORD / 8];
    bool has_record;      /* taken from the buffer, and not yet by the encoder */
    uint64_t flush_tsc;   /* when an unfinished frame goes out anyway */
    struct encoded frame; /* on its way into the queue */
    uint32_t frame_offset;

    uint8_t queue[SERIAL_QUEUE_BYTES];
    uint32_t queue_head, queue_tail;
    uint64_t line_free_tsc; /* of a paced port */

    struct frame_receiver receiver;
    uint8_t request[FRAME_CONTROL_BYTES], reply[FRAME_CONTROL_BYTES];
    uint32_t reply_length, reply_sequence;
    bool reply_waits;
};

#define SERIAL_MIN_MEMORY (sizeof(struct serial_link) + ENCODER_MIN_MEMORY)

struct serial_settings {
    struct uart_address address;
    uint32_t baud;
    bool raw;
    uint64_t tsc_hz;
    control_handler *answer;
};

/* Builds the link at the start of `memory`, which has at least SERIAL_MIN_MEMORY zeroed bytes. */
bool serial_link_open(void *memory, size_t size, const struct serial_settings *settings,
                      struct message *why);

extern const struct link_ops serial_link_ops;

#endif
