/* The serial line as the host reads it. Each frame's check is mended first, to get it decoded. */
#include <zlib.h>

#include "host/feed/line.h"
#include "tests/fuzz/fuzz.h"

enum {
    CHECK_BYTES = 5
};

static void mend_checks(uint8_t *bytes, size_t size)
{
    for (size_t start = 0, at = 0; at < size; at++) {
        if (bytes[at] == FRAME_CLOSE && at - start > CHECK_BYTES) {
            const uint64_t check = crc32(0, bytes + start, (uInt)(at - start - CHECK_BYTES));

            for (size_t i = 0; i < CHECK_BYTES; i++)
                bytes[at - CHECK_BYTES + i] = (uint8_t)(0x80 | check >> 7 * i);
        }
        if (bytes[at] < 0x80)
            start = at + 1;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct line *line = line_new(&(struct feed_options){0});
    uint8_t *bytes = xmemdup(data, size, size + 1);

    mend_checks(bytes, size);
    line_add(line, bytes, size);
    line_add(line, bytes, 0);
    for (const struct pmclog_header *record; (record = line_next(line));)
        require(pmclog_header_is_sound(record));
    line_diagnosis(line);
    line_free(line);
    free(bytes);
    return 0;
}
