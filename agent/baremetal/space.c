#include "agent/baremetal/space.h"

void declared_init(struct declared_space *declared)
{
    declared->space.code = declared->code;
    declared->space.stacks = declared->stacks;
}

struct stack_range stack_range_of(struct pmckit_range stack)
{
    const uint64_t start = ((uintptr_t)stack.start + 7) & ~UINT64_C(7),
                   end = (uintptr_t)stack.end & ~UINT64_C(7);

    return start < end ? (struct stack_range){start, end, end} : (struct stack_range){0};
}

bool declare_stack(struct declared_space *declared, struct pmckit_range stack, struct message *why)
{
    const uint32_t count = declared->space.stack_count;

    if (count == MOST_STACKS)
        return message_add(why, "at most %u stacks can be declared outside threads", MOST_STACKS);
    declared->stacks[count] = stack_range_of(stack);
    __atomic_store_n(&declared->space.stack_count, count + 1, __ATOMIC_RELEASE);
    return true;
}

/* A slot's end is set last and cleared first, so an NMI finds it either whole or empty. */
bool declare_code(struct declared_space *declared, struct pmckit_range code, struct message *why)
{
    uint32_t slot = 0;

    while (slot < MOST_IMAGES && declared->code[slot].end)
        slot++;
    if (slot == MOST_IMAGES)
        return message_add(why, "at most %u images can be declared at once", MOST_IMAGES);
    __atomic_store_n(&declared->code[slot].start, (uintptr_t)code.start, __ATOMIC_RELAXED);
    __atomic_store_n(&declared->code[slot].end, (uintptr_t)code.end, __ATOMIC_RELEASE);
    if (slot == declared->space.code_count)
        __atomic_store_n(&declared->space.code_count, slot + 1, __ATOMIC_RELEASE);
    return true;
}

void undeclare_code(struct declared_space *declared, struct pmckit_range code)
{
    for (uint32_t slot = 0; slot < declared->space.code_count; slot++) {
        if (declared->code[slot].start < (uintptr_t)code.end &&
            (uintptr_t)code.start < declared->code[slot].end)
            __atomic_store_n(&declared->code[slot].end, 0, __ATOMIC_SEQ_CST);
    }
}
