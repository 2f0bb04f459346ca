/* The hash is a weighted sum of 64-bit words, so a field can be taken out again afterwards. */
#include "format/code_identity.h"

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

enum {
    WORD = 8,
    ADDRESS_BITS = 40,
    REX_W = 0x48,         /* or 0x49 */
    MOV_IMMEDIATE = 0xB8, /* to 0xBF */
    MOV_MEMORY_64 = 0xA0, /* to 0xA3 */
};

static uint64_t load_word(const uint8_t *bytes)
{
    uint64_t word;
    __builtin_memcpy(&word, bytes, sizeof(word));
    return word;
}

static unsigned __int128 weigh(uint64_t value, size_t word_index)
{
    uint64_t weight = (word_index + 1) * UINT64_C(0x9E3779B97F4A7C15);
    return (unsigned __int128)value * (weight ^ weight >> 29);
}

/* What some bytes add to the sum. */
static unsigned __int128 weigh_bytes(const uint8_t *code, size_t start, size_t end)
{
    unsigned __int128 sum = 0;
    for (size_t at = start; at < end; at++)
        sum += weigh((uint64_t)code[at] << (at % WORD * 8), at / WORD);
    return sum;
}

static bool has_zero_byte(uint64_t word)
{
    return (word - EACH_BYTE(1)) & ~word & EACH_BYTE(0x80);
}

static bool is_address_operand(const uint8_t *code, size_t field, bool with_memory_forms)
{
    bool immediate = field >= 2 && (code[field - 2] & 0xFE) == REX_W &&
                     (code[field - 1] & 0xF8) == MOV_IMMEDIATE;
    bool memory = with_memory_forms && field >= 1 && (code[field - 1] & 0xFC) == MOV_MEMORY_64;
    return (immediate || memory) && !(load_word(code + field) >> ADDRESS_BITS);
}

/* A quick test for the eight fields that start at `field` and just below it. */
static bool may_follow_opcode(const uint8_t *code, size_t field, bool with_memory_forms)
{
    uint64_t prefixes = load_word(code + field - WORD - 1);
    uint64_t opcodes = load_word(code + field - WORD);
    return has_zero_byte(((prefixes & EACH_BYTE(0xFE)) ^ EACH_BYTE(REX_W)) |
                         ((opcodes & EACH_BYTE(0xF8)) ^ EACH_BYTE(MOV_IMMEDIATE))) ||
           (with_memory_forms &&
            has_zero_byte((opcodes & EACH_BYTE(0xFC)) ^ EACH_BYTE(MOV_MEMORY_64)));
}

/* Scans backward, so that a byte which only looks like an opcode cannot hide the next true one. */
static unsigned __int128 weigh_address_operands(const uint8_t *code, size_t size,
                                                bool with_memory_forms)
{
    unsigned __int128 sum = 0;
    ptrdiff_t field = (ptrdiff_t)size - WORD;
    while (field > 0) {
        while (field > WORD && !may_follow_opcode(code, (size_t)field, with_memory_forms))
            field -= WORD;
        for (ptrdiff_t stop = field - WORD; field > 0 && field > stop; field--) {
            if (is_address_operand(code, (size_t)field, with_memory_forms)) {
                sum += weigh_bytes(code, (size_t)field, (size_t)field + ADDRESS_BITS / 8);
                field -= WORD;
            }
        }
    }
    return sum;
}

void code_identity_start(struct code_identity *identity, const uint8_t *code, size_t size,
                         bool has_relocation_table)
{
    unsigned __int128 sum = weigh_bytes(code, size - size % WORD, size);
    for (size_t index = 0; index < size / WORD; index++)
        sum += weigh(load_word(code + index * WORD), index);
    sum -= weigh_address_operands(code, size, !has_relocation_table);
    *identity = (struct code_identity){.code = code, .size = size, .sum = sum};
}

void code_identity_relocation(struct code_identity *identity, uint64_t offset, unsigned width)
{
    if (offset > identity->size || width > identity->size - offset)
        return;
    if (width != WORD || !is_address_operand(identity->code, offset, false))
        identity->sum -= weigh_bytes(identity->code, offset, offset + width);
}

uint64_t code_identity_finish(const struct code_identity *identity)
{
    uint64_t folded = (uint64_t)identity->sum ^ (uint64_t)(identity->sum >> 64);
    return folded ? folded : identity->sum != 0;
}
