/* What a register holds, in terms of what the registers held where a path began. */
#ifndef ARCH_X86_64_UNWIND_VALUE_H
#define ARCH_X86_64_UNWIND_VALUE_H

#include "arch/x86_64/unwind/decode.h"

/*
 * A value is an origin plus an offset. If it is loaded, it is the word at origin + displacement,
 * plus the offset. From the lowest bit: the origin in 7 bits, VALUE_LOADED, the displacement in 24
 * and the offset in 32. With a field for each, the analysis is much larger and slower.
 */
struct value {
    int64_t bits;
};

/* An origin below these is the first value of that register. */
enum {
    ORIGIN_CONSTANT = REGISTER_COUNT,
    ORIGIN_UNKNOWN,
    VALUE_LOADED = 0x80,
};

UNWIND_INLINE struct value value_of(unsigned origin)
{
    return (struct value){origin};
}

/* The origin, plus VALUE_LOADED if that is set. */
UNWIND_INLINE unsigned value_source(struct value value)
{
    return (uint8_t)value.bits;
}

UNWIND_INLINE int32_t value_displacement(struct value value)
{
    return (int32_t)value.bits >> 8;
}

UNWIND_INLINE int32_t value_offset(struct value value)
{
    return (int32_t)(value.bits >> 32);
}

UNWIND_INLINE struct value value_plus(struct value value, int32_t amount)
{
    return __builtin_add_overflow(value.bits, amount * (INT64_C(1) << 32), &value.bits)
               ? value_of(ORIGIN_UNKNOWN)
               : value;
}

/* The word at an address. */
UNWIND_INLINE struct value value_at(struct value address)
{
    const struct value word = {(uint32_t)value_offset(address) << 8 | VALUE_LOADED |
                               value_source(address)};

    return value_source(address) < REGISTER_COUNT &&
                   value_displacement(word) == value_offset(address)
               ? word
               : value_of(ORIGIN_UNKNOWN);
}

UNWIND_INLINE bool same_value(struct value left, struct value right)
{
    return left.bits == right.bits && value_source(right) != ORIGIN_UNKNOWN;
}

#endif
