#include "host/log/unpacker.h"

#include <zlib.h>

#include "host/util/memory.h"

enum {
    PIECE_BYTES = 64 * 1024,
    GZIP_ONLY = 16, /* added to the window's bits */
};

struct unpacker {
    enum {
        BETWEEN_FILES,
        INSIDE_FILE,
        PASSING,
    } state;
    bool ended;
    const char *damage;
    z_stream zlib; /* its `next_in` and `avail_in` are the unread input, in every state */
    uint8_t input[PIECE_BYTES], output[PIECE_BYTES];
};

struct unpacker *unpacker_new(void)
{
    struct unpacker *unpacker = xcalloc(1, sizeof(*unpacker));

    if (inflateInit2(&unpacker->zlib, MAX_WBITS + GZIP_ONLY) != Z_OK)
        xmalloc_failed(0);
    unpacker->zlib.next_in = unpacker->input;
    return unpacker;
}

void unpacker_free(struct unpacker *unpacker)
{
    inflateEnd(&unpacker->zlib);
    free(unpacker);
}

uint8_t *unpacker_space(struct unpacker *unpacker, size_t *room)
{
    z_stream *zlib = &unpacker->zlib;

    zlib->next_in = memmove(unpacker->input, zlib->next_in, zlib->avail_in);
    *room = sizeof(unpacker->input) - zlib->avail_in;
    return unpacker->input + zlib->avail_in;
}

void unpacker_add(struct unpacker *unpacker, size_t count)
{
    unpacker->zlib.avail_in += (uInt)count;
    unpacker->ended = !count;
}

/* The state stays as it is while too few bytes are there to tell. */
static void look_for_file(struct unpacker *unpacker)
{
    static const uint8_t magic[] = {0x1F, 0x8B, Z_DEFLATED};
    size_t known = MIN((size_t)unpacker->zlib.avail_in, sizeof(magic));

    if (memcmp(unpacker->zlib.next_in, magic, known) != 0 ||
        (known < sizeof(magic) && unpacker->ended))
        unpacker->state = PASSING;
    else if (known == sizeof(magic))
        unpacker->state = INSIDE_FILE;
}

static size_t inflate_piece(struct unpacker *unpacker)
{
    z_stream *zlib = &unpacker->zlib;

    zlib->next_out = unpacker->output;
    zlib->avail_out = sizeof(unpacker->output);

    int result = inflate(zlib, Z_NO_FLUSH);

    if (result == Z_STREAM_END) {
        inflateReset(zlib);
        unpacker->state = BETWEEN_FILES;
    } else if (result != Z_OK && result != Z_BUF_ERROR) {
        unpacker->damage = zlib->msg ? zlib->msg : zError(result);
        zlib->avail_in = 0;
    }
    return sizeof(unpacker->output) - zlib->avail_out;
}

size_t unpacker_next(struct unpacker *unpacker, const uint8_t **bytes)
{
    size_t size = 0;

    *bytes = unpacker->output;
    do {
        if (unpacker->state == BETWEEN_FILES)
            look_for_file(unpacker);
        if (unpacker->state != INSIDE_FILE || unpacker->damage)
            break;
        size = inflate_piece(unpacker);
    } while (!size && unpacker->state == BETWEEN_FILES);
    if (unpacker->state == PASSING) {
        *bytes = unpacker->zlib.next_in;
        size = unpacker->zlib.avail_in;
        unpacker->zlib.avail_in = 0;
    }
    return size;
}

const char *unpacker_damage(const struct unpacker *unpacker)
{
    return unpacker->damage;
}

bool unpacker_is_inside(const struct unpacker *unpacker)
{
    return unpacker->state == INSIDE_FILE;
}
