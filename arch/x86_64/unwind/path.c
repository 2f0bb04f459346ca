#include "arch/x86_64/unwind/path.h"

static const struct value unknown = {ORIGIN_UNKNOWN};
static const struct value first_rbp = {RBP};

/*
 * What each opcode does, as far as it can matter to the stack pointer:
 *   .  nothing     r, m  writes its reg, or its r/m   x  both    a  writes rax and rdx
 *   R, M  the same on bytes                           o  writes the register in the opcode
 *   u, U  push     p, P  pop     s  store    l  load    e  LEA    i, I  constant    L  LEAVE
 *   +  arithmetic with a constant    -  SUB    c  CMP    n  NOP    5  group 5
 *   b  branch      j  jump       C  call     t  return    T  IRET    !  the path ends
 */
static const char effects[OPCODE_OTHER + 1] = "MmRraa..MmRraa.."
                                              "MmRraa..MmRraa.."
                                              "MmRraa..M-R-aa.."
                                              "MmRraa...c.c...."
                                              "................"
                                              "uuuuuuuupppppppp"
                                              "...r....UrUr...."
                                              "bbbbbbbbbbbbbbbb"
                                              "M+.+..MxMsRlme.P"
                                              "noooooooaa..UP.a"
                                              "aa..........aa.."
                                              "........iiiiiiii"
                                              "Mm!t..MI!L!!!..T"
                                              "MmMm...a........"
                                              "bbbbaa..Cj.jaa.."
                                              ".!....aa......M5"
                                              /* 0F */
                                              ".arr.a.!...!...."
                                              "...............n"
                                              "mm..........rr.."
                                              ".aaa!!.........."
                                              "rrrrrrrrrrrrrrrr"
                                              "r..............."
                                              "................"
                                              "................"
                                              "bbbbbbbbbbbbbbbb"
                                              "MMMMMMMMMMMMMMMM"
                                              "UPa.mm..UP!mmm.r"
                                              ".x.m..rrr!.mrrrr"
                                              ".x...r..oooooooo"
                                              ".......r........"
                                              "................"
                                              "...............!"
                                              /* other maps */
                                              ".";

enum {
    ADD = 0,
    SUB = 5,
    CMP = 7,
};

void path_begin(struct path *path, uint64_t pc)
{
    path->pc = pc;
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        path->registers[number] = value_of(number);
    path->rbp_home = path->call_rsp = unknown;
    path->after_call = path->grew = path->shrank = false;
}

static struct value load(const struct path *path, struct value address)
{
    const struct value word = value_at(address);

    return same_value(address, path->rbp_home) ? first_rbp : word;
}

static void store(struct path *path, struct value address, struct value value)
{
    if (same_value(value, first_rbp) && value_source(path->rbp_home) == ORIGIN_UNKNOWN &&
        value_source(address) == RSP)
        path->rbp_home = address;
}

static void add_to(struct path *path, unsigned number, int32_t amount)
{
    path->registers[number] = value_plus(path->registers[number], amount);
    if (number == RSP) {
        path->shrank = amount > 0;
        path->grew |= amount < 0;
    }
}

static int32_t negated(int32_t amount)
{
    return (int32_t)(0u - (uint32_t)amount);
}

static void pop(struct path *path, unsigned number)
{
    const struct value value = load(path, path->registers[RSP]);

    add_to(path, RSP, 8);
    path->registers[number] = value;
}

static struct value operand_address(const struct path *path, const uint8_t *code,
                                    const struct instruction *instruction)
{
    const struct memory_operand operand = decode_memory(code, instruction);

    if (operand.base == NO_REGISTER)
        return unknown;
    return value_plus(path->registers[operand.base], operand.displacement);
}

static void subtract(struct path *path, unsigned number, struct value amount)
{
    if (value_source(amount) == ORIGIN_CONSTANT)
        add_to(path, number, negated(value_offset(amount)));
    else
        path->registers[number] = unknown;
}

static enum flow call(struct path *path, const uint8_t *next)
{
    /* __chkstk takes a frame's size in rax and keeps it, for the SUB RSP, RAX that follows. */
    const int32_t following = load_int32(next) & 0xFFFFFF;
    const struct value rsp = path->registers[RSP];

    if (following != 0xC42948 && following != 0xE02B48)
        path->registers[RAX] = unknown;
    path->registers[RDX] = unknown;
    if (value_source(rsp) != value_source(path->call_rsp) || (value_source(rsp) & VALUE_LOADED) ||
        value_offset(rsp) >= value_offset(path->call_rsp)) {
        path->call_rsp = rsp;
        path->grew = false;
    }
    path->after_call = true;
    path->shrank = false;
    return FLOW_CALL;
}

/* Without REX, byte registers 4 to 7 are the second bytes of the first four. */
static unsigned byte_register(const struct instruction *instruction, unsigned number)
{
    return instruction->rex ? number : number & 3;
}

static void write_registers(struct path *path, const uint8_t *code,
                            const struct instruction *instruction, char effect)
{
    const unsigned modrm = code[instruction->modrm_at];
    const unsigned reg = (modrm >> 3 & 7) | (unsigned)(instruction->rex & REX_R) << 1;
    const unsigned rm = (modrm & 7) | (unsigned)(instruction->rex & REX_B) << 3;
    const bool direct = modrm >= 0xC0, wide = instruction->rex & REX_W;
    struct value *const registers = path->registers;

    switch (effect) {
    case 's':
        if (direct)
            registers[rm] = wide ? registers[reg] : unknown;
        else if (wide && reg == RBP)
            store(path, operand_address(path, code, instruction), registers[reg]);
        break;
    case 'l':
        registers[reg] = !wide    ? unknown
                         : direct ? registers[rm]
                                  : load(path, operand_address(path, code, instruction));
        break;
    case 'e':
        registers[reg] = wide ? operand_address(path, code, instruction) : unknown;
        break;
    case '+':
        if (direct && wide && ((reg & 7) == ADD || (reg & 7) == SUB))
            add_to(path, rm,
                   (int32_t)((uint32_t)decode_immediate(code, instruction) *
                             (reg & 7 ? UINT32_MAX : 1)));
        else if (direct && (reg & 7) != CMP)
            registers[rm] = unknown;
        break;
    case '-':
        if (instruction->opcode & 2)
            subtract(path, reg, direct && wide ? registers[rm] : unknown);
        else if (direct)
            subtract(path, rm, wide ? registers[reg] : unknown);
        break;
    case 'c':
        /* A loop that probes the stack ends when rsp equals its limit. */
        if (direct && wide && (reg == RSP || rm == RSP))
            registers[RSP] = registers[reg == RSP ? rm : reg];
        break;
    case 'I':
        if (direct)
            registers[rm] =
                value_plus(value_of(ORIGIN_CONSTANT), decode_immediate(code, instruction));
        break;
    case 'R':
        registers[byte_register(instruction, reg)] = unknown;
        break;
    case 'M':
        if (direct)
            registers[byte_register(instruction, rm)] = unknown;
        break;
    default:
        if (effect != 'm')
            registers[reg] = unknown;
        if (effect != 'r' && direct)
            registers[rm] = unknown;
    }
}

static enum flow group_5(struct path *path, const uint8_t *code,
                         const struct instruction *instruction)
{
    switch (code[instruction->modrm_at] >> 3 & 7) {
    case 0:
    case 1:
        write_registers(path, code, instruction, 'm');
        return FLOW_ON;
    case 2:
        return call(path, code + instruction->length);
    case 4:
        return FLOW_INDIRECT_JUMP;
    case 6:
        add_to(path, RSP, -8);
        return FLOW_ON;
    default:
        return FLOW_END;
    }
}

enum flow path_step(struct path *path, const uint8_t *code, uint64_t *target)
{
    struct instruction instruction;
    const bool after_call = path->after_call;

    /* Two zero bytes are an instruction, but only ever fill the space after the code. */
    if (!decode(code, &instruction) || (!instruction.opcode && !code[1]))
        return FLOW_END;
    path->pc += instruction.length;
    path->after_call = false;

    const char effect = effects[instruction.opcode];
    const unsigned named = (instruction.opcode & 7) | (unsigned)(instruction.rex & REX_B) << 3;

    switch (effect) {
    case '.':
        break;
    case 'n':
        return after_call && *code != 0xF3 ? FLOW_PADDING : FLOW_ON;
    case 'a':
        path->registers[RAX] = path->registers[RDX] = unknown;
        break;
    case 'o':
        path->registers[named] = unknown;
        break;
    case 'i':
        path->registers[named] =
            instruction.rex & REX_W
                ? unknown
                : value_plus(value_of(ORIGIN_CONSTANT), decode_immediate(code, &instruction));
        break;
    case 'u':
        add_to(path, RSP, -8);
        store(path, path->registers[RSP], path->registers[named]);
        break;
    case 'U':
        add_to(path, RSP, -8);
        break;
    case 'p':
        pop(path, named);
        break;
    case 'P':
        add_to(path, RSP, 8);
        break;
    case 'L':
        path->registers[RSP] = path->registers[RBP];
        pop(path, RBP);
        break;
    case 'b':
    case 'j':
        *target = path->pc + (uint64_t)(int64_t)decode_immediate(code, &instruction);
        return effect == 'b' ? FLOW_BRANCH : FLOW_JUMP;
    case 'C':
        if (decode_immediate(code, &instruction))
            return call(path, code + instruction.length);
        add_to(path, RSP, -8); /* a call to the next instruction only reads the PC */
        break;
    case '5':
        return group_5(path, code, &instruction);
    case 't':
        return FLOW_RETURN;
    case 'T':
        return instruction.rex & REX_W ? FLOW_INTERRUPT_RETURN : FLOW_END;
    case '!':
        return FLOW_END;
    default:
        write_registers(path, code, &instruction, effect);
    }
    return FLOW_ON;
}

static bool set_words(struct rule *rule, unsigned base, int32_t bytes)
{
    rule->base = base & 15;
    rule->words = (int16_t)(bytes >> 3);
    return base < REGISTER_COUNT && rule->words * 8 == bytes && (base != RSP || bytes >= 0);
}

static int8_t rbp_words(int32_t bytes_from_slot)
{
    const int8_t words = (int8_t)(bytes_from_slot >> 3);

    return (int8_t)(words && words * 8 == bytes_from_slot ? words : RBP_LOST);
}

bool path_rule_for_start(const struct path *path, struct rule here, struct rule *rule)
{
    if (here.kind != RULE_RETURN && here.kind != RULE_INTERRUPT)
        return false;

    const struct value slot = value_plus(path->registers[here.base], here.words * 8);
    const struct value rbp = here.rbp_words == RBP_SAME ? path->registers[RBP]
                             : here.rbp_words == RBP_LOST
                                 ? unknown
                                 : load(path, value_plus(slot, here.rbp_words * 8));

    *rule = (struct rule){.kind = here.kind, .rbp_words = RBP_LOST};
    if (same_value(rbp, first_rbp))
        rule->rbp_words = RBP_SAME;
    if (value_source(slot) & VALUE_LOADED) {
        if (same_value(rbp, value_at(first_rbp)))
            rule->rbp_words = 1;
        rule->kind = RULE_REALIGNED;
        return value_offset(slot) == -8 && here.kind == RULE_RETURN &&
               set_words(rule, value_source(slot) - VALUE_LOADED, value_displacement(slot));
    }
    if (!set_words(rule, value_source(slot), value_offset(slot)))
        return false;
    if (value_source(rbp) == value_source(slot) + VALUE_LOADED && !value_offset(rbp))
        rule->rbp_words = rbp_words(value_displacement(rbp) - value_offset(slot));
    return true;
}

bool path_rule_for_end(const struct path *path, bool interrupted, struct rule *rule)
{
    /* Outside the sampled frame only rsp and rbp are known. */
    static const uint8_t bases[] = {RSP, RBP, R11, 10, RAX, RBX, 13};

    *rule = (struct rule){.kind = RULE_RETURN, .rbp_words = RBP_LOST};
    if (same_value(path->registers[RBP], first_rbp))
        rule->rbp_words = RBP_SAME;
    if (value_source(path->rbp_home) == RSP && !(path->shrank && rule->rbp_words == RBP_SAME))
        rule->rbp_words = rbp_words(value_offset(path->rbp_home));
    for (unsigned i = 0; i < (interrupted ? sizeof bases : 2); i++) {
        const struct value value = path->registers[bases[i]];

        if (value_source(value) == RSP)
            return set_words(rule, bases[i], negated(value_offset(value)));
    }
    return false;
}
