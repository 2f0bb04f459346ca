/* Fast hashes for tables in memory. Not for checksums, nor for anything that is stored. */
#ifndef HOST_UTIL_HASH_H
#define HOST_UTIL_HASH_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Fold `value` into `hash`. Every bit of the result depends on both. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
    __uint128_t product = (__uint128_t)(hash ^ value ^ 0x2d358dccaa6c78a5) * 0x9e3779b97f4a7c15;

    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_bytes(const void *bytes, size_t size)
{
    const uint8_t *next = bytes;
    uint64_t even = size; /* two chains, so that their multiplications overlap */
    uint64_t odd = 0;
    uint64_t words[2];

    for (; size >= sizeof(words); size -= sizeof(words), next += sizeof(words)) {
        memcpy(words, next, sizeof(words));
        even = hash_mix(even, words[0]);
        odd = hash_mix(odd, words[1]);
    }
    if (size >= sizeof(words[0])) {
        memcpy(words, next, sizeof(words[0]));
        even = hash_mix(even, words[0]);
        size -= sizeof(words[0]);
        next += sizeof(words[0]);
    }
    uint64_t tail = 0;
    while (size)
        tail = tail << 8 | next[--size];
    return hash_mix(hash_mix(even, tail), odd);
}

#endif
