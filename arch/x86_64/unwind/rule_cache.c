#include "arch/x86_64/unwind/rule_cache.h"

/* No address gives this key in this set. */
static uint64_t empty_key(uint64_t set)
{
    return UINT64_C(1) << 63 | (set ^ 1);
}

static bool is_empty(uint64_t key)
{
    return key >> 56 == 0x80;
}

void rule_cache_init(struct rule_cache *cache, void *memory, size_t size)
{
    uint64_t count = 2;

    while (count * 2 * sizeof(struct rule_set) <= size)
        count *= 2;
    *cache = (struct rule_cache){memory, count - 1};
    for (uint64_t set = 0; set < count; set++)
        cache->sets[set].ways[0].key = cache->sets[set].ways[1].key = empty_key(set);
}

void rule_cache_remove(struct rule_cache cache, uint64_t address, bool interrupted)
{
    struct cached_rule *ways = cache.sets[address & cache.mask].ways;

    for (struct cached_rule *way = ways; way < ways + 2; way++) {
        if (way->key == rule_key(address, interrupted, true) ||
            way->key == rule_key(address, interrupted, false))
            way->key = empty_key(address & cache.mask);
    }
}

/* Return addresses are used again and again, and most sampled PCs once, so the former stay. */
static bool is_return_key(uint64_t key)
{
    return !is_empty(key) && (key >> 63) == (key >> 61 & 1);
}

void rule_cache_add(struct rule_cache cache, uint64_t address, bool interrupted, struct rule rule)
{
    struct cached_rule *way = cache.sets[address & cache.mask].ways;

    rule_cache_remove(cache, address, interrupted);
    if (interrupted && is_return_key(way[0].key))
        way++;
    else if (!is_empty(way[0].key) && (is_return_key(way[0].key) || !is_return_key(way[1].key)))
        way[1] = way[0];
    *way = (struct cached_rule){rule_key(address, interrupted, rule_is_plain(rule)),
                                code_sum(address), rule};
}

void rule_cache_forget(struct rule_cache cache, struct address_range range)
{
    for (uint64_t set = 0; set <= cache.mask; set++) {
        for (struct cached_rule *way = cache.sets[set].ways; way < cache.sets[set].ways + 2;
             way++) {
            const uint64_t address = (uint64_t)((int64_t)(way->key << 7) >> 7);

            if (address + 1 >= range.start && address <= range.end)
                way->key = empty_key(set);
        }
    }
}
