/*
 * Gives the bytes of a stream as they were before gzip, a piece at a time. Joined gzip files are
 * read in turn. From the first byte that starts none, the stream passes through as it is, up to a
 * gzip file that follows a log's close record.
 */
#ifndef HOST_LOG_UNPACKER_H
#define HOST_LOG_UNPACKER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct unpacker;

struct unpacker *unpacker_new(void);
void unpacker_free(struct unpacker *unpacker);

/* Where to put more bytes, once unpacker_next() has returned 0. Sets *room above 0. */
uint8_t *unpacker_space(struct unpacker *unpacker, size_t *room);

/* Says that `count` bytes were put there. A count of 0 means that the stream has ended. */
void unpacker_add(struct unpacker *unpacker, size_t count);

/* Returns the size of the next piece, which is valid until the next call; 0 if it needs more. */
size_t unpacker_next(struct unpacker *unpacker, const uint8_t **bytes);

/* What is wrong with the compressed data, or NULL. After damage it gives no more. */
const char *unpacker_damage(const struct unpacker *unpacker);

/* Whether a stream that ended here would be cut off inside a gzip file. */
bool unpacker_is_inside(const struct unpacker *unpacker);

#endif
