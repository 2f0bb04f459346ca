#include "arch/x86_64/unwind/rule.h"

#include <stddef.h>

enum {
    NEAR_ROOT_BYTES = 96,
    LONGEST_CALL = 7, /* without prefixes */
    CODE_AFTER_CALL = 4,
    CALL_RELATIVE = 0xE8,
    GROUP_5 = 0xFF,
    FLAGS_ALWAYS_SET = 0x2,
    FLAGS_MAY_BE_SET = 0x3D7FD7,
};

static bool base_value(const struct frame *frame, unsigned base, uint64_t *value)
{
    if (base == RSP)
        *value = frame->rsp;
    else if (base == RBP && frame->rbp_known)
        *value = frame->rbp;
    else if (frame->registers)
        *value = frame->registers[base];
    else
        return false;
    return true;
}

bool rule_locate(const struct space_view *view, const struct frame *frame, struct rule rule,
                 struct slot *slot)
{
    uint64_t address;

    if (rule.kind >= RULE_ROOT || !base_value(frame, rule.base, &address))
        return false;
    address += (uint64_t)(rule.words * INT64_C(8));
    if (rule.kind == RULE_REALIGNED) {
        if (address % 8 || !stack_holds(frame->stack, address, 8))
            return false;
        address = stack_word(view, address) - 8;
    }
    *slot = (struct slot){address, frame->stack};
    if (address % 8)
        return false;
    if (stack_holds(frame->stack, address, 0))
        return address >= frame->rsp;

    /* Only a saved stack pointer can lead to another stack. */
    if (view->copy || (rule.base == RSP && rule.kind != RULE_REALIGNED))
        return false;
    slot->stack = space_find_stack(view->space, address);
    return slot->stack;
}

bool is_near_root(const struct space_view *view, const struct stack_range *stack, uint64_t address)
{
    if (stack == &view->undeclared)
        return false;
    return address >= stack->root || stack->end - address <= NEAR_ROOT_BYTES;
}

const struct interrupt_frame *interrupt_frame_at(const struct space_view *view, struct slot slot)
{
    const struct interrupt_frame *saved =
        (const struct interrupt_frame *)(slot.address + view->copy_offset);

    /* The CPU aligns the stack to 16 before it pushes the five words. */
    if (!stack_holds(slot.stack, slot.address, sizeof *saved) || slot.address % 16 != 8)
        return NULL;
    return saved->cs >= 8 && saved->cs <= UINT16_MAX && saved->ss <= UINT16_MAX &&
                   (saved->flags & FLAGS_ALWAYS_SET) &&
                   !(saved->flags & ~(uint64_t)FLAGS_MAY_BE_SET)
               ? saved
               : NULL;
}

/* The length of an indirect call without prefixes, from its ModRM and SIB bytes. */
static unsigned indirect_call_length(const uint8_t *code)
{
    const unsigned mode = code[1] >> 6, has_sib = mode != 3 && (code[1] & 7) == RSP;

    if (code[0] != GROUP_5 || (code[1] >> 3 & 7) != 2)
        return 0;
    if (mode == 2 || (mode == 0 && (code[1 + has_sib] & 7) == RBP))
        return 6 + has_sib;
    return 2 + has_sib + (mode == 1);
}

enum call_kind call_before(struct space_view *view, uint64_t address, uint64_t *target)
{
    const uint8_t *end = (const uint8_t *)address;

    if (!space_has_code(view, address - LONGEST_CALL, LONGEST_CALL + CODE_AFTER_CALL))
        return NO_CALL;
    if (end[-5] == CALL_RELATIVE) {
        *target = address + (uint64_t)(int64_t)load_int32(end - 4);
        if (space_has_code(view, *target, 1))
            return DIRECT_CALL;
    }
    for (unsigned length = 2; length <= LONGEST_CALL; length++) {
        if (indirect_call_length(end - length) == length)
            return INDIRECT_CALL;
    }
    return NO_CALL;
}
