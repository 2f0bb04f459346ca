#include "arch/x86_64/unwind/decode.h"

enum {
    MAX_LENGTH = 15,
    OPERAND_SIZE_PREFIX = 0x66,
    ADDRESS_SIZE_PREFIX = 0x67,
};

/*
 * What follows each opcode:
 *   .  nothing        b  1 byte         w  2 bytes        e  3 bytes
 *   z  2 or 4 bytes   v  2, 4 or 8      a  an address
 *   m  ModRM          B  ModRM and b    Z  ModRM and z    c  ModRM that always names a register
 *   t, T  ModRM, then b or z if it is TEST                q  ModRM, then w if it is SSE4a
 *   p  a prefix       r  REX            0  another map    V  VEX, EVEX or XOP       x  invalid
 */
static const char one_byte_operands[256] = "mmmmbzxxmmmmbzx0"
                                           "mmmmbzxxmmmmbzxx"
                                           "mmmmbzpxmmmmbzpx"
                                           "mmmmbzpxmmmmbzpx"
                                           "rrrrrrrrrrrrrrrr"
                                           "................"
                                           "xxVmppppzZbB...."
                                           "bbbbbbbbbbbbbbbb"
                                           "BZxBmmmmmmmmmmmV"
                                           "..........x....."
                                           "aaaa....bz......"
                                           "bbbbbbbbvvvvvvvv"
                                           "BBw.VVBZe.w..bx."
                                           "mmmmxxx.mmmmmmmm"
                                           "bbbbbbbbzzxb...."
                                           "p.pp..tT......mm";

static const char two_byte_operands[256] = "mmmmx.....x.xm.B"
                                           "mmmmmmmmmmmmmmmm"
                                           "ccccxxxxmmmmmmmm"
                                           "......x.0x0xxxxx"
                                           "mmmmmmmmmmmmmmmm"
                                           "mmmmmmmmmmmmmmmm"
                                           "mmmmmmmmmmmmmmmm"
                                           "BBBBmmm.qmxxmmmm"
                                           "zzzzzzzzzzzzzzzz"
                                           "mmmmmmmmmmmmmmmm"
                                           "...mBmmm...mBmmm"
                                           "mmmmmmmmmmBmmmmm"
                                           "mmBmBBBm........"
                                           "mmmmmmmmmmmmmmmm"
                                           "mmmmmmmmmmmmmmmm"
                                           "mmmmmmmmmmmmmmmm";

UNWIND_INLINE const uint8_t *after_modrm(const uint8_t *at)
{
    const unsigned modrm = *at++;

    if (modrm >= 0xC0)
        return at;

    const unsigned base = (modrm & 7) == RSP ? *at++ & 7u : modrm & 7;

    if (modrm >= 0x40)
        return at + (modrm >= 0x80 ? 4 : 1);
    return base == RBP ? at + 4 : at;
}

static const uint8_t *skip_modrm(const uint8_t *at)
{
    return after_modrm(at);
}

/* `at` is just past the first byte. Moves it past the opcode. */
static char vector_operands(const uint8_t **at, unsigned first)
{
    const unsigned payload = first == 0xC5 ? 1 : first == 0x62 ? 3 : 2;
    const unsigned map = first == 0xC5 ? 1 : **at & (first == 0x62 ? 0x07u : 0x1Fu);
    const unsigned opcode = (*at)[payload];

    *at += payload + 1;
    if (first == 0x8F)
        return (char)(map == 8 ? 'B' : map == 9 ? 'm' : map == 10 ? 'Z' : 'x');
    if (map == 1)
        return (char)(opcode == 0x77 ? '.' : two_byte_operands[opcode] == 'B' ? 'B' : 'm');
    return (char)(map == 3 ? 'B' : map == 2 || map == 5 || map == 6 ? 'm' : 'x');
}

static __attribute__((noinline)) bool decode_any(const uint8_t *code,
                                                 struct instruction *instruction)
{
    const uint8_t *at = code;
    unsigned rex = 0, operand_size = 4, address_size = 8, opcode;
    char operands;

    for (;;) {
        opcode = *at++;
        operands = one_byte_operands[opcode];
        if (operands != 'r' && operands != 'p')
            break;
        if (at - code == MAX_LENGTH)
            return false;
        rex = operands == 'r' ? opcode : 0;
        if (opcode == OPERAND_SIZE_PREFIX)
            operand_size = 2;
        else if (opcode == ADDRESS_SIZE_PREFIX)
            address_size = 4;
    }
    if (operands == '0') {
        opcode = *at++;
        operands = two_byte_operands[opcode];
        if (operands == '0') {
            operands = opcode == 0x38 ? 'm' : 'B';
            opcode = OPCODE_OTHER;
            at++;
        } else {
            opcode |= OPCODE_0F;
        }
    } else if (operands == 'V') {
        if (opcode == 0x8F && !(*at & 0x38)) {
            operands = 'm'; /* POP */
        } else {
            operands = vector_operands(&at, opcode);
            opcode = OPCODE_OTHER;
        }
    }

    const unsigned z = rex & REX_W ? 4 : operand_size;
    const uint8_t *const modrm = at;
    unsigned immediate = 0;

    switch (operands) {
    case '.':
        break;
    case 'm':
        at = skip_modrm(at);
        break;
    case 'B':
        at = skip_modrm(at);
        /* fall through */
    case 'b':
        immediate = 1;
        break;
    case 'Z':
        at = skip_modrm(at);
        /* fall through */
    case 'z':
        immediate = z;
        break;
    case 'v':
        immediate = rex & REX_W ? 8 : operand_size;
        break;
    case 'w':
        immediate = 2;
        break;
    case 'e':
        immediate = 3;
        break;
    case 'a':
        immediate = address_size;
        break;
    case 'c':
        at++;
        break;
    case 't':
    case 'T':
        at = skip_modrm(at);
        if (!(*modrm & 0x30))
            immediate = operands == 't' ? 1 : z;
        break;
    case 'q':
        at = skip_modrm(at);
        if (*code == OPERAND_SIZE_PREFIX || *code == 0xF2)
            immediate = 2;
        break;
    default:
        return false;
    }
    instruction->opcode = opcode;
    instruction->rex = (uint8_t)rex;
    instruction->modrm_at = (uint8_t)(modrm - code);
    instruction->immediate_at = (uint8_t)(at - code);
    instruction->length = (uint8_t)(at - code + immediate);
    return instruction->length <= MAX_LENGTH;
}

/* Most instructions are one opcode byte, with at most REX, ModRM and a byte more. */
bool decode(const uint8_t *code, struct instruction *instruction)
{
    const uint8_t *at = code;

    instruction->rex = (*at & 0xF0) == 0x40 ? *at++ : 0;
    instruction->opcode = *at++;
    instruction->modrm_at = (uint8_t)(at - code);

    const char operands = one_byte_operands[instruction->opcode];

    if (operands == 'm' || operands == 'B')
        at = after_modrm(at);
    else if (operands != 'b' && operands != '.')
        return decode_any(code, instruction);
    instruction->immediate_at = (uint8_t)(at - code);
    instruction->length = (uint8_t)(at - code + (operands == 'b' || operands == 'B'));
    return true;
}

struct memory_operand decode_memory(const uint8_t *code, const struct instruction *instruction)
{
    const uint8_t *at = code + instruction->modrm_at;
    const unsigned modrm = *at++;
    const struct memory_operand other = {NO_REGISTER, 0};
    unsigned base = modrm & 7;

    if (modrm >= 0xC0)
        return other;
    if (base == RSP) {
        const bool has_index = (*at & 0x38) != RSP << 3 || (instruction->rex & REX_X);

        if (has_index)
            return other;
        base = *at++ & 7;
    }
    if (modrm < 0x40 && base == RBP)
        return other;
    return (struct memory_operand){
        .base = base | (unsigned)(instruction->rex & REX_B) << 3,
        .displacement = modrm >= 0x80   ? load_int32(at)
                        : modrm >= 0x40 ? (int8_t)*at
                                        : 0,
    };
}
