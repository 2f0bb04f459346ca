/* usage: encode_log < LOG > WIRE. Sends a stored log through the serial link's encoder. */
#include <stdio.h>

#include "format/wire/encoder.h"
#include "host/log/reader.h"

static void send(struct encoded frame)
{
    for (uint32_t copy = 0; copy < frame.copies; copy++)
        fwrite(frame.bytes, 1, frame.length, stdout);
}

int main(void)
{
    static uint64_t memory[256 * 1024 / sizeof(uint64_t)];
    static struct encoder encoder;
    struct error error = {0};
    struct log_reader *reader = log_open("-", 0, &error);

    if (!reader) {
        fprintf(stderr, "%s\n", error.text);
        return error.status;
    }
    encoder_init(&encoder, memory, sizeof memory, 115200);
    for (const void *record; (record = log_next(reader));) {
        for (struct encoded frame = {0}; !frame.taken;)
            send(frame = encoder_add(&encoder, record));
    }
    send(encoder_flush(&encoder));
    return log_close(reader);
}
