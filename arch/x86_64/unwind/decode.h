/* The length and fields of one x86-64 instruction. */
#ifndef ARCH_X86_64_UNWIND_DECODE_H
#define ARCH_X86_64_UNWIND_DECODE_H

#include <stdbool.h>
#include <stdint.h>

/* For what is cheaper than a call, as most of the unwinder is built for size. */
#define UNWIND_INLINE static inline __attribute__((always_inline))

enum {
    /* An instruction has at most 15 bytes, but prefixes are counted before that is known. */
    DECODE_READ_BYTES = 32,

    OPCODE_0F = 0x100,    /* added to the opcode of the two-byte map */
    OPCODE_OTHER = 0x200, /* the three-byte maps, VEX, EVEX and XOP */

    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
};

enum register_number {
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI,
    R11 = 11,
    R12,
    REGISTER_COUNT = 16,
    NO_REGISTER = REGISTER_COUNT,
};

struct instruction {
    uint32_t opcode;
    uint8_t length;
    uint8_t rex;          /* the whole prefix, or 0 */
    uint8_t modrm_at;     /* offsets from the first byte */
    uint8_t immediate_at; /* it runs to the end */
};

/* False for bytes that are no instruction in 64-bit mode. Reads up to DECODE_READ_BYTES. */
bool decode(const uint8_t *code, struct instruction *instruction);

/* A memory operand of the form [base + displacement]. Any other has the base NO_REGISTER. */
struct memory_operand {
    uint32_t base;
    int32_t displacement;
};

struct memory_operand decode_memory(const uint8_t *code, const struct instruction *instruction);

static inline int32_t load_int32(const uint8_t *bytes)
{
    int32_t value;

    __builtin_memcpy(&value, bytes, sizeof value);
    return value;
}

/* An immediate or a branch distance of one or four bytes; 0 for any other size. */
static inline int32_t decode_immediate(const uint8_t *code, const struct instruction *instruction)
{
    const unsigned size = (unsigned)(instruction->length - instruction->immediate_at);

    code += instruction->immediate_at;
    return size == 1 ? (int8_t)*code : size == 4 ? load_int32(code) : 0;
}

#endif
