/* A request as the agent reads it: from the line, from a checked frame, and as session options. */
#include "format/control.h"
#include "agent/core/options.h"
#include "format/wire/frame.h"
#include "tests/fuzz/fuzz.h"

static void read_request(struct frame_reader *reader)
{
    char text[CONTROL_MAX_MESSAGE];
    uint32_t sequence, size = sizeof text;

    if (frame_read_message(reader, &sequence, text, &size)) {
        require(size <= sizeof text);
        agent_options_parse(&(struct span){text, size}, &(struct session_options){0}, NULL,
                            &(struct message){0});
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t bytes[FRAME_CONTROL_BYTES];
    struct frame_receiver receiver = {.bytes = bytes, .capacity = sizeof bytes};
    struct frame_reader reader;

    for (size_t i = 0; i < size; i++) {
        if (frame_receive(&receiver, data[i], &reader) == FRAME_WHOLE)
            read_request(&reader);
    }
    read_request(&(struct frame_reader){.next = data, .end = data + size});
    return 0;
}
