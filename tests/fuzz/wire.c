/* The serial codec. Input is cut into frames at each 0xFF, as if every check had held. */
#include "format/wire/decoder.h"
#include "tests/fuzz/fuzz.h"

static void check_record(void *context, const struct pmclog_header *record)
{
    (void)context;
    require(pmclog_header_is_sound(record));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct decoder decoder;

    memset(&decoder, 0, offsetof(struct decoder, entries));
    decoder_init(&decoder, check_record, NULL);
    for (const uint8_t *end = data + size, *cut; data < end; data = cut + 1) {
        cut = memchr(data, 0xFF, (size_t)(end - data));
        cut = cut ? cut : end;
        decoder_add_frame(&decoder, &(struct frame_reader){.next = data, .end = cut});
    }
    return 0;
}
