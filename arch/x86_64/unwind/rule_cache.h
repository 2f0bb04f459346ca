/* Rules by address, two ways a set. Each hit is checked, as the code may have changed. */
#ifndef ARCH_X86_64_UNWIND_RULE_CACHE_H
#define ARCH_X86_64_UNWIND_RULE_CACHE_H

#include <stddef.h>

#include "arch/x86_64/unwind/rule.h"

/*
 * A plain rule for a return address has that address as its key. Other keys also flip bit 0, which
 * belongs to the set's number, so that no word found on a stack can equal a key in its own set.
 * An interrupted PC has its own key, since the byte after a call may start another function.
 */
#define KEY_INTERRUPTED (UINT64_C(1) << 61 | 1)
#define KEY_NOT_PLAIN   (UINT64_C(1) << 62)

struct cached_rule {
    uint64_t key;
    uint32_t code_sum;
    struct rule rule;
};

struct rule_set {
    struct cached_rule ways[2];
};

struct rule_cache {
    struct rule_set *sets;
    uint64_t mask; /* the number of sets, a power of two from 2, less 1 */
};

/* Of the 8 bytes around an address, which must be readable. */
UNWIND_INLINE uint32_t code_sum(uint64_t address)
{
    const uint8_t *code = (const uint8_t *)address;

    return (uint32_t)load_int32(code - 4) + (uint32_t)load_int32(code);
}

UNWIND_INLINE uint64_t rule_key(uint64_t address, bool interrupted, bool plain)
{
    if (interrupted)
        return address ^ KEY_INTERRUPTED ^ (plain ? 0 : KEY_NOT_PLAIN);
    return plain ? address : address ^ KEY_NOT_PLAIN ^ 1;
}

/* `address` may be garbage: its code is read only after its key has matched. */
UNWIND_INLINE struct cached_rule *rule_cache_match(struct rule_cache cache, uint64_t address,
                                                   uint64_t key)
{
    struct cached_rule *way = cache.sets[address & cache.mask].ways;

    if (__builtin_expect(way->key != key, 0)) {
        __asm__("" : "+r"(way)); /* or gcc copies the pointer for every frame */
        if ((++way)->key != key)
            return NULL;
    }
    return __builtin_expect(way->code_sum == code_sum(address), 1) ? way : NULL;
}

static inline bool is_canonical(uint64_t address)
{
    return (uint64_t)((int64_t)address >> 56) + 1 <= 1;
}

static inline struct cached_rule *rule_cache_find(struct rule_cache cache, uint64_t address,
                                                  bool interrupted)
{
    if (!is_canonical(address))
        return NULL;

    struct cached_rule *found =
        rule_cache_match(cache, address, rule_key(address, interrupted, true));

    return found ? found : rule_cache_match(cache, address, rule_key(address, interrupted, false));
}

void rule_cache_init(struct rule_cache *cache, void *memory, size_t size);
void rule_cache_add(struct rule_cache cache, uint64_t address, bool interrupted, struct rule rule);
void rule_cache_remove(struct rule_cache cache, uint64_t address, bool interrupted);
void rule_cache_forget(struct rule_cache cache, struct address_range range);

#endif
