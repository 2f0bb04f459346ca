#include "host/log/unpacker.h"

#include <zlib.h>

#include "format/pmclog.h"
#include "host/util/memory.h"

enum {
    PIECE_BYTES = 64 * 1024,
    GZIP_ONLY = 16,                            /* added to the window's bits */
    KEPT_BYTES = sizeof(struct pmclog_header), /* of the input that has been read */
};

static const uint8_t MAGIC[] = {0x1F, 0x8B, Z_DEFLATED};

struct unpacker {
    enum {
        BETWEEN_FILES,
        INSIDE_FILE,
        PASSING,
    } state;
    bool ended;
    const char *damage;
    z_stream zlib; /* its `next_in` and `avail_in` are the unread input, in every state */
    uint8_t input[KEPT_BYTES + PIECE_BYTES], output[PIECE_BYTES];
};

struct unpacker *unpacker_new(void)
{
    struct unpacker *unpacker = xcalloc(1, sizeof(*unpacker));

    if (inflateInit2(&unpacker->zlib, MAX_WBITS + GZIP_ONLY) != Z_OK)
        xmalloc_failed(0);
    unpacker->zlib.next_in = unpacker->input + KEPT_BYTES;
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

    memmove(unpacker->input, zlib->next_in - KEPT_BYTES, KEPT_BYTES + zlib->avail_in);
    zlib->next_in = unpacker->input + KEPT_BYTES;
    *room = PIECE_BYTES - zlib->avail_in;
    return zlib->next_in + zlib->avail_in;
}

void unpacker_add(struct unpacker *unpacker, size_t count)
{
    unpacker->zlib.avail_in += (uInt)count;
    unpacker->ended = !count;
}

/* The state stays as it is while too few bytes are there to tell. */
static void look_for_file(struct unpacker *unpacker)
{
    size_t known = MIN((size_t)unpacker->zlib.avail_in, sizeof(MAGIC));

    if (memcmp(unpacker->zlib.next_in, MAGIC, known) != 0 ||
        (known < sizeof(MAGIC) && unpacker->ended))
        unpacker->state = PASSING;
    else if (known == sizeof(MAGIC))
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

static bool follows_a_log(const uint8_t *at)
{
    const struct pmclog_header *header = (const void *)(at - sizeof(*header));

    return header->magic == PMCLOG_MAGIC && header->type == PMCLOG_CLOSE &&
           header->length == sizeof(*header);
}

/* The first place past `start` where a log has ended and a gzip file may begin, or NULL. */
static const uint8_t *find_joint(const uint8_t *start, const uint8_t *end)
{
    /* Firmware's addresses are full of the first byte, so this looks for the second. */
    for (const uint8_t *at = start; (at = memchr(at, MAGIC[1], (size_t)(end - at))); at++) {
        if (at - start > 1 && at[-1] == MAGIC[0] && follows_a_log(at - 1))
            return at - 1;
    }
    if (end - start > 1 && follows_a_log(end - 1))
        return end - 1;
    return end > start && follows_a_log(end) ? end : NULL;
}

static size_t pass_piece(struct unpacker *unpacker)
{
    z_stream *zlib = &unpacker->zlib;
    const uint8_t *joint = find_joint(zlib->next_in, zlib->next_in + zlib->avail_in);
    const uInt size = joint ? (uInt)(joint - zlib->next_in) : zlib->avail_in;

    if (joint)
        unpacker->state = BETWEEN_FILES;
    zlib->next_in += size;
    zlib->avail_in -= size;
    return size;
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
        size = pass_piece(unpacker);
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
