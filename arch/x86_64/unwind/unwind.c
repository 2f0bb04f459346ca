#include "arch/x86_64/unwind/unwind.h"

#include "arch/x86_64/unwind/plain_frames.h"
#include "arch/x86_64/unwind/work.h"

struct unwind_result unwind_callers(struct unwinder *unwinder, const uint64_t *registers,
                                    uint64_t first_slot, uint64_t *frames, const uint64_t *limit)
{
    const struct stack_range *stack = unwinder->stack;
    const uint64_t rsp = registers[RSP];
    struct position at = {frames + 1, first_slot};

    if (first_slot && rsp % 8 == 0 && rsp >= stack->start && rsp < stack->root) {
        at = take_plain_frames(unwinder, stack, at, limit);
        if (at.slot >= stack->root && at.slot <= stack->end) {
            if (!unwinder->work_limit) /* saved walks come next, in the same NMI */
                unwinder->work_owed += TAKEN_FRAME_WORK * (int32_t)(at.out - frames);
            return (struct unwind_result){at.out, 0};
        }
    }
    return walk_carefully(unwinder, registers, at.slot, frames, limit, at.out);
}
